import { createRequire, Module } from 'node:module'
import { pathToFileURL } from 'node:url'
import { CsvhiveError, getSystemCode, KEEP_EXTERNAL } from './error.ts'
import { version } from './version.ts'

// A bundler includes csvhive's code, but omits the files that are loaded by path.

/** The URL of this module. It falls back to `__filename`, because a CommonJS bundle has no `import.meta`. */
export const MODULE_URL: string = import.meta.url ?? pathToFileURL(__filename).href

/** Calls `load` with a `require` that resolves csvhive's dependencies. If a module is missing, the error names the package `name`. */
export function loadDependency<T>(name: string, load: (require: NodeJS.Require) => T): T {
  try {
    return load(createRequire(MODULE_URL))
  } catch (error) {
    throw getSystemCode(error) === 'MODULE_NOT_FOUND' ? createMissingPartError(`the package ${name}`, error) : error
  }
}

/** Returns the error for a missing package or file, which `description` names. */
export function createMissingPartError(description: string, cause?: unknown): CsvhiveError {
  return new CsvhiveError('OPTION', `This needs ${description}, which is not there. ${KEEP_EXTERNAL}`, cause)
}

/** Returns the URL of `dist/<name>` in the installed csvhive package. Returns undefined if the package is missing or of another version. */
export function findPackageFile(name: string): URL | undefined {
  try {
    const require = createRequire(MODULE_URL)
    const manifest = require.resolve('csvhive/package.json')
    return require(manifest).version === version ? new URL(`dist/${name}`, pathToFileURL(manifest)) : undefined
  } catch {
    return undefined
  }
}

/** Returns `process.permission`, which is undefined unless Node's permission model is enabled. */
export function getProcessPermissions(): NodeJS.ProcessPermission | undefined {
  return process.permission
}

/** Runs the CommonJS module at `path` again, and returns its exports. The host's module cache is neither read nor changed for it. */
export function requireUncached<Exports>(path: string): Exports {
  const module = new Module(path) as Module & { load(path: string): void }
  module.load(path)
  return module.exports
}
