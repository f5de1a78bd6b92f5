import { defineConfig } from 'vitest/config'
import { COMMON_SETTINGS } from '../../vitest.config.ts'

export default defineConfig({
  test: { ...COMMON_SETTINGS, include: ['test/package/*.test.ts'], testTimeout: 180_000, hookTimeout: 300_000 },
})
