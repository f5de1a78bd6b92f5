import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { createTestDirectory, runCommand, runQuery } from '../support.ts'

const TEXT = 'id,"a ""b"" `c`; --",at,clock,fine,zip\n1,x,2024-01-31T10:00Z,10:00:01,2024-01-01 00:00:00.000000001,007\n'

async function buildSales(name = 'sales', options = {}) {
  const root = join(createTestDirectory(), name)
  await buildDataset({ text: TEXT }, root, { partitionBy: ['zip', 'month(at)'], types: { clock: 'time' }, ...options })
  return root
}

test('DuckDB runs its statement, and gets typed keys, whatever the names', async () => {
  const root = await buildSales(`it's "my" [1]*`, { fileName: 'rows.bin' })
  await runQuery(runCommand(['ddl', root, '--for', 'duckdb']).stdout)
  const query = `select "a ""b"" \`c\`; --", zip, month, chunk from "it's ""my"" [1]*"`
  expect(await runQuery(query)).toEqual([['x', '007', 1, 1]])
})

test('columns of types that Spark cannot read are omitted with a warning', async () => {
  const root = await buildSales()
  const { stdout, stderr } = runCommand(['ddl', root, '--for', 'spark', '--name', 'orders'])
  expect(stderr).toMatch(/Spark cannot read "clock", which is time.*\n.*"fine", which is timestamp\(ns\)/)
  expect(stdout.replace(/^--.*\n/gm, '')).toBe(`CREATE TABLE \`orders\` (
  \`id\` BIGINT,
  \`a "b" \`\`c\`\`; --\` STRING,
  \`at\` TIMESTAMP,
  \`zip\` STRING,
  \`month\` INT,
  \`chunk\` INT
)
USING PARQUET
PARTITIONED BY (\`zip\`, \`month\`, \`chunk\`)
LOCATION 'file://${root}';
MSCK REPAIR TABLE \`orders\` SYNC PARTITIONS;
`)
})

test('Athena and Trino get the partition keys separately and last, and a location that they can read', async () => {
  const root = await buildSales('my-sales')
  expect(runCommand(['ddl', root, '--for', 'athena']).stderr).toMatch(/only from S3.*--location/)
  const athena = runCommand(['ddl', root, '--for', 'athena', '--location', "s3://lake/o'x/"]).stdout
  expect(athena).toContain(
    "PARTITIONED BY (\n  `zip` STRING,\n  `month` INT,\n  `chunk` INT\n)\nSTORED AS PARQUET\nLOCATION 's3://lake/o\\'x/';",
  )
  expect(runCommand(['ddl', root, '--for', 'trino']).stdout).toMatch(
    /CREATE TABLE "my_sales".*"chunk" INTEGER\n\).*ARRAY\['zip', 'month', 'chunk'\]/s,
  )
})

test('the engine must be named, and the root must be there', () => {
  expect(runCommand(['ddl', '.'])).toMatchObject({ status: 2, stderr: expect.stringMatching(/--for: athena/) })
  expect(runCommand(['ddl', 'none', '--for', 'trino'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/none is not a directory/),
  })
})
