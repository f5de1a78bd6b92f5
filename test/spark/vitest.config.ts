import { defineConfig } from 'vitest/config'
import { COMMON_SETTINGS } from '../../vitest.config.ts'

export default defineConfig({
  test: { ...COMMON_SETTINGS, include: ['test/spark/*.test.ts'], env: {}, testTimeout: 240_000, hookTimeout: 900_000 },
})
