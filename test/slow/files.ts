/** The test files that `npm run test:slow` runs, and `npm test` leaves out: those that start many processes, or build many large inputs. */
export const SLOW_FILES = [
  'arrow-versions',
  'cluster/engine',
  'csv/decorated',
  'csv/limits',
  'dataset/month',
  'dataset/read/threads',
  'dataset/resent-inputs',
  'dataset/write/round-trip',
  'pipeline/hooks/parallel',
  'pipeline/partitions',
  'pipeline/resume',
  'pipeline/split-boundaries',
  'storage/swap',
].map((name) => `test/${name}.test.ts`)
