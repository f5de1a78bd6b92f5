import * as z from 'zod'
import { MAX_PRICE } from './hook-rules.js'

/** Returns the zod object for a scenario's `schema` description. */
export function createSchema({ checksPrice, checksTimestamp }) {
  return z.object({
    id: z.int().positive(),
    score: z.int32().min(0).nullable(),
    ...(checksPrice && { price: z.number().max(MAX_PRICE).nullable() }),
    ...(checksTimestamp && { created_at: z.date().nullable() }),
  })
}
