import * as z from 'zod'

// Trips and orders both have a tax.
export const schema = z.object({ tax: z.number().nonnegative() })

export default (rows) => rows
