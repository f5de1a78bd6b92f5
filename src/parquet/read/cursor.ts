/** A read offset in a buffer, in the form that hyparquet's decoders accept. Reading past the end of `view` throws. */
export interface ByteCursor {
  view: DataView
  offset: number
}

/** Returns a cursor at the start of `bytes`. */
export function createByteCursor(bytes: Uint8Array): ByteCursor {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 }
}

/** Returns a view of the next `length` bytes and advances `cursor` past them. */
export function takeBytes(cursor: ByteCursor, length: number): Uint8Array {
  const { view, offset } = cursor
  if (!(length >= 0 && length <= view.byteLength - offset)) throw new Error('a length runs past the end of its data')
  cursor.offset += length
  return new Uint8Array(view.buffer, view.byteOffset + offset, length)
}

/** Reads a 32-bit length at `cursor`, and returns a view of that many following bytes. */
export function takeLengthPrefixed(cursor: ByteCursor): Uint8Array {
  cursor.offset += 4
  return takeBytes(cursor, cursor.view.getUint32(cursor.offset - 4, true))
}

/** Returns a view of the remaining bytes and advances `cursor` to the end. */
export function takeRemaining(cursor: ByteCursor): Uint8Array {
  return takeBytes(cursor, cursor.view.byteLength - cursor.offset)
}
