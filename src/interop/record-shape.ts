// This is the only file that compiles code at run time. Key names are inserted into that code only as JSON string literals.

/** Creates and reads objects with a fixed list of keys, three times as fast as a loop over the keys. */
export interface RecordShape {
  /** Returns `count` objects. `columns` has one array of values for each key, in key order. */
  make(columns: unknown[][], count: number): Record<string, unknown>[]
  /** Copies the values of `records` into `columns`, which has one array for each key, in key order. */
  read(records: readonly object[], columns: unknown[][]): void
}

const MAX_CACHED_SHAPES = 32
const shapeCache = new Map<string, RecordShape>()

/** Returns generated functions that create and read objects with the keys `names`. The functions are cached. */
export function getRecordShape(names: string[]): RecordShape {
  const cacheKey = JSON.stringify(names)
  if (!shapeCache.has(cacheKey) && shapeCache.size === MAX_CACHED_SHAPES) shapeCache.clear()
  const shape = shapeCache.get(cacheKey) ?? compileShape(names.map((name) => JSON.stringify(name)))
  shapeCache.set(cacheKey, shape)
  return shape
}

/**
 * The maximum number of object keys that one generated function copies. The JavaScript engine would need hundreds of megabytes to optimize
 * a single function for all keys of a wide table.
 */
const KEYS_PER_FUNCTION = 32

type CopyFunction = (records: readonly object[], columns: unknown[][]) => void

function compileShape(keys: string[]): RecordShape {
  // In an object literal, `__proto__` creates an ordinary property only as a computed key.
  const members = keys.map((key) => `${key === '"__proto__"' ? `[${key}]` : key}: null`).join()
  const createEmptyRecords = new Function('count', `const all = []; while (all.length < count) all.push({ ${members} }); return all`)
  const compileCopyFunctions = (formatStatement: (property: string, value: string) => string): CopyFunction[] =>
    Array.from({ length: Math.ceil(keys.length / KEYS_PER_FUNCTION) }, (_, group) => {
      const firstKeyIndex = group * KEYS_PER_FUNCTION
      const groupKeys = keys.slice(firstKeyIndex, firstKeyIndex + KEYS_PER_FUNCTION)
      const locals = groupKeys.map((_, k) => `const c${k} = columns[${firstKeyIndex + k}];`).join('')
      const body = groupKeys.map((key, k) => formatStatement(`record[${key}]`, `c${k}[i]`)).join('')
      return new Function(
        'records',
        'columns',
        `${locals} for (let i = 0; i < records.length; i++) { const record = records[i]; ${body} }`,
      ) as CopyFunction
    })
  const setters = compileCopyFunctions((property, value) => `${property} = ${value};`)
  const getters = compileCopyFunctions((property, value) => `${value} = ${property};`)
  return {
    make(columns, count) {
      const records = createEmptyRecords(count)
      for (const set of setters) set(records, columns)
      return records
    },
    read(records, columns) {
      for (const get of getters) get(records, columns)
    },
  }
}
