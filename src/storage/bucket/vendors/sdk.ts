import { CsvhiveError, getErrorMessage, getSystemCode } from '../../../error.ts'
import type { Address } from '../../address.ts'

/**
 * Returns a `catch` handler for the import of the optional SDK package `name`. If the package is missing, the handler throws an error that
 * says that `scheme` URLs need it, and advises `npm install <install>`.
 */
export function createMissingSdkHandler(name: string, { scheme }: Address, install = name): (error: unknown) => never {
  return (error) => {
    if (!/MODULE_NOT_FOUND$/.test(getSystemCode(error) ?? '') || !getErrorMessage(error).includes(name)) throw error
    throw new CsvhiveError('OPTION', `${scheme}:// paths need the package ${name}. Run npm install ${install}.`, error)
  }
}

/**
 * Returns a function that caches one SDK client. The client is recreated when that function's `settings` argument, a proxy variable or an
 * environment variable that matches `variablePattern` changes.
 */
export function createClientCache<Client>(
  variablePattern: RegExp,
): (settings: unknown, createClient: () => Promise<Client>) => Promise<Client> {
  let cached: { cacheKey: string; client: Client } | undefined
  return async (settings, createClient) => {
    const cacheKey = JSON.stringify([
      settings,
      Object.entries(process.env).filter(([name]) => variablePattern.test(name) || /_proxy$/i.test(name)),
    ])
    if (cached?.cacheKey !== cacheKey) cached = { client: await createClient(), cacheKey }
    return cached.client
  }
}
