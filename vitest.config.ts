import { defineConfig } from 'vitest/config'
import { OFFLINE } from './test/offline.js'
import { SLOW_FILES } from './test/slow/files.ts'

/** The settings of every suite. */
export const COMMON_SETTINGS = {
  // A bucket's URL in a test leads to a closed port.
  env: {
    ...OFFLINE,
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    STORAGE_EMULATOR_HOST: 'http://127.0.0.1:9',
    AZURE_STORAGE_CONNECTION_STRING: '',
  },
  maxWorkers: '100%',
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // The built package runs as Node loads it, not through Vite's transform.
  server: { deps: { external: [/\/dist\//] } },
}

export default defineConfig({
  test: {
    ...COMMON_SETTINGS,
    include: ['test/**/*.test.ts'],
    // These need servers, a registry or much time, and have a command of their own.
    exclude: ['test/buckets/**', 'test/spark/**', 'test/package/**', ...SLOW_FILES],
    // Files share a process, so that DuckDB is loaded and the library is optimized once.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
  },
})
