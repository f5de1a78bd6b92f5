import { defineConfig } from 'vitest/config'
import { COMMON_SETTINGS } from '../../vitest.config.ts'

export default defineConfig({
  test: {
    ...COMMON_SETTINGS,
    include: ['test/buckets/*.test.ts'],
    env: {},
    globalSetup: 'test/buckets/servers/setup.js',
    testTimeout: 120_000,
  },
})
