import { crc32 } from 'node:zlib'
import type { Snapshot } from '../../dataset/commit/snapshot.ts'
import type { BuildSettings } from '../../options/build-options.ts'
import { version } from '../../version.ts'
import type { Job } from '../job.ts'

/** The names of the options that affect neither the output files nor the problem report, and so are left out of a job's fingerprint. */
const IGNORED_OPTIONS = new Set([
  'resume',
  'dryRun',
  'parallel',
  'threads',
  'onProgress',
  'signal',
  'ifExists',
  'ifLoaded',
  'problemsFile',
  'headers',
  'timeout',
  'retries',
  'clients',
])

/**
 * Returns a hash of a job's `sources`, `plan`, `options` and existing dataset (`stored`), which tells whether an interrupted run's files
 * can be reused. Returns undefined if a change to an input or to the user's hook code could not be detected.
 */
export function computeJobFingerprint({ sources, plan }: Job, options: BuildSettings, stored: Snapshot | undefined): string | undefined {
  const inputs = sources.map(({ name, identity }) => [name, identity])
  if (inputs.some(([, identity]) => identity === undefined)) return undefined
  const settings = Object.entries(options)
    .filter(([name]) => !IGNORED_OPTIONS.has(name) && !(options.module && name.startsWith('process')))
    .sort(([a], [b]) => (a < b ? -1 : 1))
  const seen = new Set<unknown>()
  let hasOpaqueCode = false
  const text = JSON.stringify([version, inputs, settings, plan.sizes, stored], (_, value) => {
    // The source of a bound function or a proxy is unavailable, and zod omits a superRefine callback from its definition.
    hasOpaqueCode ||=
      typeof value === 'function'
        ? /\{\s*\[native code\]\s*\}$/.test(String(value))
        : value?._zod?.def.check === 'custom' && !value._zod.def.fn
    if (value instanceof Map || value instanceof Set) return [...value]
    if (typeof value === 'function' || typeof value === 'bigint' || value instanceof RegExp) return String(value)
    if (typeof value !== 'object' || value === null || !('_zod' in value)) return value
    // A zod schema is serialized as its definition, which may be recursive.
    if (seen.has(value)) return null
    seen.add(value)
    return value._zod.def
  })
  if (hasOpaqueCode) return undefined
  // Three CRC-32s suffice against accidental collisions, and avoid loading node:crypto on every run.
  const half = text.length >> 1
  return [text.length, crc32(text.slice(0, half)), crc32(text.slice(half)), crc32(JSON.stringify(inputs))].join('-')
}
