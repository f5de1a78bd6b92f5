import type { Data } from 'apache-arrow'
import type { Column } from '../columns/column.ts'

// A hook rarely reads every column of a table, so a column is converted only when one of its Arrow buffers is first accessed.

const BUFFER_NAMES = ['values', 'valueOffsets', 'nullBitmap'] as const
const pendingConversions = new WeakMap<object, { column: Column; buildData(): Data }>()

const accessors = Object.fromEntries(
  BUFFER_NAMES.map((name) => [
    name,
    {
      configurable: true,
      enumerable: true,
      get(this: Data): unknown {
        return materializeData(this)[name]
      },
      set(this: Data, buffer: unknown): void {
        Object.assign(materializeData(this), { [name]: buffer })
      },
    },
  ]),
)

function materializeData(data: Data): Data {
  const builtData = pendingConversions.get(data)?.buildData() as Data
  pendingConversions.delete(data)
  for (const name of BUFFER_NAMES) Object.defineProperty(data, name, { value: builtData[name], writable: true })
  return data
}

/** Returns `data` with accessors that call `buildData` to convert `column` when a buffer is first read or assigned. */
export function createLazyData(data: Data, column: Column, buildData: () => Data): Data {
  pendingConversions.set(data, { column, buildData })
  return Object.defineProperties(data, accessors)
}

/**
 * Returns the column that the Arrow `data` is lazily converted from, provided that no buffer of `data` has been accessed, which proves that
 * the values are unmodified. Otherwise returns undefined.
 */
export function getUnmaterializedColumn(data: Data): Column | undefined {
  return pendingConversions.get(data)?.column
}
