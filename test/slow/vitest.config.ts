import { defineConfig } from 'vitest/config'
import { COMMON_SETTINGS } from '../../vitest.config.ts'
import { SLOW_FILES } from './files.ts'

export default defineConfig({ test: { ...COMMON_SETTINGS, include: SLOW_FILES } })
