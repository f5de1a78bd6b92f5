import { readVarInt, readZigZag, readZigZagBigInt } from 'hyparquet/src/thrift.js'
import { type ByteCursor, createByteCursor, takeBytes } from './cursor.ts'

/** A row group's row count and its serialized RowGroup struct. */
export interface SkimmedGroup {
  rows: number
  thrift: Uint8Array
}

const Types = { TRUE: 1, FALSE: 2, BYTE: 3, I16: 4, I32: 5, I64: 6, DOUBLE: 7, BINARY: 8, LIST: 9, STRUCT: 12 }
const ROW_GROUPS = 4
const NUM_ROWS = 3

/**
 * Splits the FileMetaData in `footer` into its serialized row groups and the `rest`, so that each row group is parsed only when it is read.
 * Parsing all row groups of a wide file at once takes hundreds of megabytes.
 */
export function skimFooter(footer: Uint8Array): { rest: Uint8Array; groups: SkimmedGroup[] } {
  const cursor = createByteCursor(footer)
  const groups: SkimmedGroup[] = []
  let rest: Uint8Array | undefined
  scanStruct(cursor, ROW_GROUPS, () => {
    const prefix = footer.subarray(0, cursor.offset)
    const count = readListSize(cursor, cursor.view.getUint8(cursor.offset++))
    while (groups.length < count) groups.push(skimGroup(cursor, footer))
    // A list header that holds only the element type encodes an empty list.
    rest = Buffer.concat([prefix, Uint8Array.of(Types.STRUCT), footer.subarray(cursor.offset)])
  })
  if (!rest) throw new Error('it has no list of row groups')
  return { rest, groups }
}

function skimGroup(cursor: ByteCursor, footer: Uint8Array): SkimmedGroup {
  const start = cursor.offset
  let rows = -1
  scanStruct(cursor, NUM_ROWS, () => {
    rows = Number(readZigZagBigInt(cursor))
  })
  if (rows < 0) throw new Error('a row group has no row count')
  return { rows, thrift: footer.subarray(start, cursor.offset) }
}

/** Advances `cursor` past a struct. Calls `readField` at the field `fieldId`, whose value it must consume, and skips all other fields. */
function scanStruct(cursor: ByteCursor, fieldId?: number, readField?: () => void): void {
  for (let id = 0; ; ) {
    const header = cursor.view.getUint8(cursor.offset++)
    const type = header & 15
    if (type === 0) return
    id = header >> 4 ? id + (header >> 4) : readZigZag(cursor)
    if (readField && id === fieldId) readField()
    // A boolean field's value is encoded in its type, so there is nothing to skip.
    else if (type > Types.FALSE) skipValue(cursor, type)
  }
}

function readListSize(cursor: ByteCursor, header: number): number {
  return header >> 4 === 15 ? readVarInt(cursor) : header >> 4
}

function skipValue(cursor: ByteCursor, type: number): void {
  if (type >= Types.I16 && type <= Types.I64) readVarInt(cursor)
  else if (type === Types.STRUCT) scanStruct(cursor)
  else if (type === Types.BINARY) {
    const length = readVarInt(cursor) >>> 0
    cursor.offset += length
  } else if (type === Types.LIST) {
    const header = cursor.view.getUint8(cursor.offset++)
    for (let remaining = readListSize(cursor, header); remaining > 0; remaining--) skipValue(cursor, header & 15)
  } else if (type <= Types.DOUBLE) takeBytes(cursor, type === Types.DOUBLE ? 8 : 1)
  else throw new Error(`it has a value of the unknown Thrift type ${type}`)
}
