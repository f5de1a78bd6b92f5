import { asBuffer } from '../../columns/memory.ts'
import { CsvhiveError } from '../../error.ts'
import { type BuildSettings, buildOptions, type UnresolvedBuildSettings } from '../../options/build-options.ts'
import { checkOptions } from '../../options/option.ts'
import { isZodSchema } from '../../options/zod-schema.ts'
import { localStore } from '../../storage/local/store.ts'
import { resolveOutputPath } from '../../storage/locate.ts'
import { importHook } from './module.ts'

/** Returns `options` with the module path in `process` or `processTable` replaced by that module's exports. */
export async function withHookLoaded(options: UnresolvedBuildSettings): Promise<BuildSettings> {
  const option = options.process === undefined ? 'processTable' : 'process'
  const hook = options[option]
  if (hook === undefined || typeof hook === 'function') {
    if (!options.parallel) return options as BuildSettings
    throw new CsvhiveError('OPTION', '`parallel` runs a module on each thread. Give `process` the path of one.')
  }
  const module = { path: resolveOutputPath(hook, `\`${option}\``), option } as const
  // If the file cannot be read, importing it fails with the cause.
  const text = await readTextFile(module.path).catch(() => '')
  const { schema, outputTypes, ...hooks } = await importHook(module, text)
  if (options.schema && schema)
    throw new CsvhiveError('OPTION', `\`${option}\` ${module.path} exports a schema. Leave out \`schema\`, or that export.`)
  if (options.parallel && options.schema && isZodSchema(options.schema))
    throw new CsvhiveError('OPTION', `With \`parallel\`, threads cannot be given a zod \`schema\`. Export it from ${module.path}.`)
  const exported = checkOptions(buildOptions, { ...hooks, schema, outputTypes }) as BuildSettings
  return {
    ...options,
    process: exported.process,
    processTable: exported.processTable,
    schema: options.schema ?? exported.schema,
    outputTypes: (outputTypes || options.outputTypes) && { ...outputTypes, ...options.outputTypes },
    module: { ...module, text },
  }
}

async function readTextFile(path: string): Promise<string> {
  const file = await localStore.open(path)
  return asBuffer(await file.read(new Uint8Array(file.size), 0).finally(file.close)).toString()
}
