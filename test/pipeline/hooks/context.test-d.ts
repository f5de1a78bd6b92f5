// Never run: context.test.ts has the compiler check it against the built declarations.
import type { Table } from 'apache-arrow'
import { type BuildResult, buildDataset, type HookContext, type Problem, type Row, type RowHook, sniff, writeDataset } from 'csvhive'
import { expectTypeOf } from 'vitest'
import * as z from 'zod'

const schema = z.object({ fare: z.number(), zip: z.string().nullable(), tags: z.string().transform((text) => text.split(' ')) })

// Without a schema, nothing is known of a row's values.
const built = buildDataset('a.csv', 'out', { process: (rows) => void expectTypeOf(rows).toEqualTypeOf<Row[]>() })
expectTypeOf(built).toEqualTypeOf<Promise<BuildResult>>()
expectTypeOf<Row[string]>().toBeUnknown()

buildDataset('a.csv', 'out', {
  async process(rows, context) {
    expectTypeOf(rows).toEqualTypeOf<{ fare: number; zip: string | null; tags: string[] }[]>()
    expectTypeOf(context).toEqualTypeOf<HookContext>()
    expectTypeOf(context.problems).toEqualTypeOf<Problem[]>()
    context.report({ row: rows[0], column: 'fare', actual: rows[0].fare })
    return rows.map(({ fare }) => ({ cents: fare * 100 }))
  },
  schema,
})

// A row type may also be stated.
const stated: RowHook<{ fare: number }> = (rows) => rows.filter(({ fare }) => fare > 0)
buildDataset('a.csv', 'out', { process: stated })
buildDataset<{ id: bigint }>('a.csv', 'out', { process: (rows) => void expectTypeOf(rows[0].id).toBeBigInt() })

buildDataset('a.csv', 'out', { processTable: (table) => void expectTypeOf(table).toEqualTypeOf<Table>() })
buildDataset(['a.csv', { text: 'a\n1' }], new URL('file:///out'), { schema: await sniff('a.csv'), partitionBy: 'a' })
writeDataset([{ a: 1 }], 'out', { partitionBy: ['a'], ifExists: 'append' })

// @ts-expect-error a value must be narrowed first
buildDataset('a.csv', 'out', { process: (rows) => rows.filter((row) => row.fare > 0) })
// @ts-expect-error the schema has no such column
buildDataset('a.csv', 'out', { schema, process: (rows) => rows.filter((row) => row.tip > 0) })
// @ts-expect-error the hook's row type differs from the schema's
buildDataset('a.csv', 'out', { schema, process: (rows: { fare: string }[]) => rows })
// @ts-expect-error a number is not rows
buildDataset('a.csv', 'out', { process: (rows) => rows.length })
// @ts-expect-error rows are not a table
buildDataset('a.csv', 'out', { processTable: (table) => table.toArray() })
// @ts-expect-error no such option
buildDataset('a.csv', 'out', { chunksize: 1 })
// @ts-expect-error no such choice
buildDataset('a.csv', 'out', { ifExists: 'replace' })
// @ts-expect-error sniff takes no hook
sniff('a.csv', { process() {} })
