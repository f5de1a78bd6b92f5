import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createSchema } from './zod-schema.js'

const HOOK_URLS = { process: new URL('row-hook.js', import.meta.url), processTable: new URL('table-hook.js', import.meta.url) }
const SCHEMA_URL = new URL('zod-schema.js', import.meta.url)

function formatExport(exportName, url, factoryName, description) {
  return `import { ${factoryName} } from ${JSON.stringify(url)}\nexport const ${exportName} = ${factoryName}(${JSON.stringify(description)})\n`
}

/** Returns the `process`, `processTable` and `schema` options of a scenario. If `isModule`, writes the module to `directory`. */
export async function createHookOptions({ hook, schema, isModule }, directory) {
  if (!isModule) {
    const options = schema ? { schema: createSchema(schema) } : {}
    if (hook) options[hook.option] = (await import(HOOK_URLS[hook.option])).createHook(hook)
    return options
  }
  const modulePath = join(directory, 'hook.mjs')
  const hookSource = hook ? formatExport(hook.option, HOOK_URLS[hook.option], 'createHook', hook) : ''
  writeFileSync(modulePath, hookSource + (schema ? formatExport('schema', SCHEMA_URL, 'createSchema', schema) : ''))
  return { [hook?.option ?? 'process']: modulePath }
}
