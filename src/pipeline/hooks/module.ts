import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { CsvhiveError, getErrorMessage, getSystemCode } from '../../error.ts'
import { requireUncached } from '../../installed.ts'
import { type Arrow, type ArrowLoader, importArrow } from '../../interop/arrow-library.ts'
import { toRealPath } from '../../storage/locate.ts'
import type { HookParts } from './hook.ts'

/** The exports of a user's module that transforms or validates rows (a hook): its functions, schema and output column types. */
export interface HookModule extends HookParts {
  outputTypes?: Record<string, string> | undefined
}

/** The path of a user's row-transforming module, and the option that named it. The module's default export is that option's value. */
export interface ModuleLocation {
  path: string
  option: 'process' | 'processTable'
}

type ModuleExports = HookModule & { default?: object }

/** The modules that this thread has loaded, by path: the source text at load time, the number of reloads, and the exports. */
const loadedModules = new Map<string, { text: string; version: number; exports: Promise<ModuleExports> }>()

/** Returns the exports of the module at `path`. The module is evaluated again if its source `text` has changed since the last call. */
function loadModule(path: string, text: string): Promise<ModuleExports> {
  const loaded = loadedModules.get(path)
  if (loaded?.text === text) return loaded.exports
  const version = loaded ? loaded.version + 1 : 0
  const exports = importVersion(path, version)
  loadedModules.set(path, { text, version, exports })
  return exports
}

/** Imports `path`, bypassing Node's cache if `version` is above 0. Node caches an ES module by URL, and a CommonJS module by path. */
async function importVersion(path: string, version: number): Promise<ModuleExports> {
  if (version === 0 || !(toRealPath(path) in createRequire(path).cache))
    return import(pathToFileURL(path).href + (version ? `?version=${version}` : ''))
  const exports = requireUncached<HookModule>(path)
  return { ...exports, default: exports }
}

/** Returns the hook exports of the module at `path`, which `option` named. Reloads the module if its source `text` has changed. */
export async function importHook({ path, option }: ModuleLocation, text = ''): Promise<HookModule> {
  const module = await loadModule(path, text).catch((error: unknown) => {
    throw new CsvhiveError('OPTION', `Cannot load \`${option}\` ${path}: ${describeLoadFailure(path, error)}`, error)
  })
  const exported = typeof module.default === 'object' ? { ...module, ...module.default } : { [option]: module.default, ...module }
  const { process, processTable, schema, outputTypes } = exported
  if (process || processTable || schema) return { process, processTable, schema, outputTypes }
  throw new CsvhiveError('OPTION', `\`${option}\` ${path} must export a function: as its default, or as processTable.`)
}

function describeLoadFailure(path: string, error: unknown): string {
  const code = getSystemCode(error)
  const remedy = 'compile it to JavaScript, or set NODE_OPTIONS="--import tsx" with tsx installed'
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION' && /\.[cm]?ts$/.test(path))
    return `Node ${process.versions.node} does not run TypeScript. Use Node 22.18 or later, ${remedy}.`
  return code === 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX'
    ? `${getErrorMessage(error)}. Use only syntax that Node can erase, ${remedy}.`
    : getErrorMessage(error)
}

/** Returns a loader for the copy of `apache-arrow` that the loaded module `file` resolves, or for csvhive's copy if it resolves none. */
export function createModuleArrowLoader(file: string): ArrowLoader {
  const load = async (): Promise<Arrow> => {
    const require = createRequire(file)
    let path: string
    try {
      path = require.resolve('apache-arrow')
    } catch {
      return importArrow()
    }
    // Only CommonJS modules are in `require.cache`. Arrow ships each ES module next to the CommonJS build of the same file.
    return require.cache[require.resolve(file)] ? require(path) : import(pathToFileURL(path.replace(/\.js$/, '.mjs')).href)
  }
  let loaded: Promise<Arrow> | undefined
  return () => {
    loaded ??= load()
    return loaded
  }
}
