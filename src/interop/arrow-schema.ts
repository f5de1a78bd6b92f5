import type { Field } from '../columns/types.ts'
import { importArrow } from './arrow-library.ts'
import { toArrowSchema } from './to-arrow.ts'

/** The size in bytes of the marker that ends an Arrow IPC stream. */
const END_OF_STREAM_BYTES = 8

/**
 * Returns the `ARROW:schema` footer entry for `fields`: the schema as one base64-encoded IPC message. Arrow readers restore time zones and
 * dictionaries from this entry.
 */
export async function encodeArrowSchemaEntry(fields: Field[]): Promise<[string, string]> {
  const arrow = await importArrow()
  const writer = new arrow.RecordBatchStreamWriter().reset(undefined, toArrowSchema(arrow, fields))
  const stream = writer.finish().toUint8Array(true)
  return ['ARROW:schema', Buffer.from(stream.subarray(0, -END_OF_STREAM_BYTES)).toString('base64')]
}
