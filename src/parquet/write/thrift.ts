import type { Sink } from '../../columns/sink.ts'

export const I32 = 5
export const BINARY = 8
export const STRUCT = 12
const TRUE = 1
const FALSE = 2
const BYTE = 3
const I64 = 6
const LIST = 9

/**
 * Writes Thrift's compact protocol directly to a sink. General-purpose serializers need an object tree and BigInts for each struct, which
 * is too slow for the million page headers and column chunks of a wide file.
 */
export class ThriftWriter {
  readonly sink: Sink
  /** The id of the last field written in the current Thrift struct. The next field id is encoded as the delta from this id. */
  #lastFieldId = 0
  readonly #outerFieldIds: number[] = []

  constructor(sink: Sink) {
    this.sink = sink
  }

  #writeFieldHeader(id: number, type: number): void {
    this.sink.writeByte(((id - this.#lastFieldId) << 4) | type)
    this.#lastFieldId = id
  }

  /** Writes `value` as a zigzag varint with no field header, as in a list element. */
  integer(value: number): this {
    this.sink.writeVarint(value < 0 ? -2 * value - 1 : 2 * value)
    return this
  }

  /** Writes `value` with a length prefix and no field header, as in a list element. */
  bytes(value: Uint8Array): this {
    this.sink.writeVarint(value.length)
    this.sink.append(value)
    return this
  }

  boolean(id: number, value: boolean): this {
    this.#writeFieldHeader(id, value ? TRUE : FALSE)
    return this
  }

  i8(id: number, value: number): this {
    this.#writeFieldHeader(id, BYTE)
    this.sink.writeByte(value)
    return this
  }

  i32(id: number, value: number | undefined): this {
    if (value === undefined) return this
    this.#writeFieldHeader(id, I32)
    return this.integer(value)
  }

  i64(id: number, value: number): this {
    this.#writeFieldHeader(id, I64)
    return this.integer(value)
  }

  binary(id: number, value: Uint8Array | string): this {
    this.#writeFieldHeader(id, BINARY)
    return this.bytes(typeof value === 'string' ? Buffer.from(value) : value)
  }

  list(id: number, type: number, length: number): this {
    this.#writeFieldHeader(id, LIST)
    this.sink.writeByte((Math.min(length, 15) << 4) | type)
    if (length >= 15) this.sink.writeVarint(length)
    return this
  }

  /** Opens a struct as field `id` of the current struct or, if `id` is undefined, as a list element or a top-level message. */
  struct(id?: number): this {
    if (id !== undefined) this.#writeFieldHeader(id, STRUCT)
    this.#outerFieldIds.push(this.#lastFieldId)
    this.#lastFieldId = 0
    return this
  }

  end(): this {
    this.sink.writeByte(0)
    this.#lastFieldId = this.#outerFieldIds.pop() ?? 0
    return this
  }
}
