// Runs the statements of `csvhive ddl` on real engines, and checks what they then read.
// Usage: PEER_SPARK=a Python with pyspark, PEER_TRINO=the bin directory of conda-forge's trino-server, node test/readers/ddl.js
import { deepStrictEqual } from 'node:assert'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { buildDataset } from 'csvhive'

const { PEER_SPARK, PEER_TRINO } = process.env
const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url))
const directory = mkdtempSync(join(tmpdir(), 'csvhive-ddl-'))
const root = join(directory, 'my sales')
const TRINO = 'http://127.0.0.1:18080'

const HEADER = 'id,"Net ""x"" `y`",price,ok,day,at,utc,clock,tags,Region\n'
const FIRST = '1,é,1.50,true,2024-01-31,2024-01-31 10:00:00.123456,2024-01-31T10:00+02:00,10:00:01,"[1,2]",a b/c\n'
const SECOND = '2.5,,,,,,,,,\n'
const formatQuery = (quote) =>
  `select ${[
    'id',
    `${quote}Net ${quote === '"' ? '""x"" `y`' : '"x" ``y``'}${quote}`,
    'price',
    'ok',
    'day',
    'at',
    'utc',
    'region',
    'month',
    'chunk',
  ]
    .map((name) => `cast(${name} as ${quote === '"' ? 'varchar' : 'string'})`)
    .join()}, cardinality(tags) from my_sales order by chunk`

function assertExpectedRows(engine, rows) {
  const normalizedRows = rows.map((row) =>
    row.map((value, i) => (value === null ? null : i === 0 ? String(Number(value)) : String(value).replace('.000000', ''))),
  )
  deepStrictEqual(normalizedRows, [
    ['1', 'é', '1.50', 'true', '2024-01-31', '2024-01-31 10:00:00.123456', '2024-01-31 08:00:00', 'a b/c', '1', '1', '2'],
    ['2.5', null, null, null, null, null, null, null, null, '2', null],
  ])
  console.log(`${engine}: ok`)
}

function getStatements(engine) {
  const text = execFileSync(process.execPath, [resolvePath('../../dist/cli/main.js'), 'ddl', root, '--for', engine], {
    encoding: 'utf8',
    stdio: 'pipe',
  })
  return text.split(/;\n/).filter(Boolean)
}

function checkSpark() {
  const input = JSON.stringify([...getStatements('spark'), formatQuery('`')])
  const output = execFileSync(PEER_SPARK, [resolvePath('sql.py')], {
    input,
    cwd: directory,
    encoding: 'utf8',
    stdio: 'pipe',
    env: { ...process.env, TZ: 'UTC' },
  })
  assertExpectedRows('Spark', JSON.parse(output.trim().split('\n').at(-1)))
}

const session = { 'X-Trino-User': 'test', 'X-Trino-Catalog': 'hive', 'X-Trino-Schema': 'lake', 'X-Trino-Time-Zone': 'UTC' }

async function queryTrino(body) {
  const rows = []
  for (let response = await fetch(`${TRINO}/v1/statement`, { method: 'POST', headers: session, body }); ; ) {
    if (response.headers.has('X-Trino-Set-Session')) session['X-Trino-Session'] = response.headers.get('X-Trino-Set-Session')
    const { data = [], error, nextUri } = await response.json()
    if (error) throw new Error(`${error.message} in ${body}`)
    rows.push(...data)
    if (!nextUri) return rows
    response = await fetch(nextUri, { headers: session })
  }
}

async function checkTrino() {
  const etc = join(directory, 'etc')
  mkdirSync(join(etc, 'catalog'), { recursive: true })
  const files = {
    'node.properties': ['node.environment=test', 'node.bind-ip=127.0.0.1', 'node.internal-address=127.0.0.1'],
    'config.properties': ['coordinator=true', 'http-server.http.port=18080', `discovery.uri=${TRINO}`],
    'jvm.config': ['-Xmx2G', '-Duser.timezone=UTC', '-Djdk.attach.allowAttachSelf=true'],
    'catalog/hive.properties': ['connector.name=hive', 'hive.metastore=file', `hive.metastore.catalog.dir=file://${directory}/metastore`],
  }
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(etc, name), `${lines.join('\n')}\n`)
  const env = { ...process.env, PATH: `${PEER_TRINO}:${process.env.PATH}` }
  const server = spawn('sh', [join(PEER_TRINO, 'trino-server'), 'run', '--etc-dir', etc, '--data-dir', join(directory, 'data')], {
    env,
    stdio: 'ignore',
  })
  const ended = once(server, 'exit')
  try {
    while (!(await queryTrino('select count(*) from system.runtime.nodes').catch(() => false))) {
      if (server.exitCode !== null) throw new Error('Trino did not start.')
      await setTimeout(1000)
    }
    for (const statement of ['create schema lake', ...getStatements('trino')]) await queryTrino(statement)
    assertExpectedRows('Trino', await queryTrino(formatQuery('"')))
  } finally {
    server.kill('SIGKILL')
    await ended
  }
}

try {
  await buildDataset({ text: HEADER + FIRST }, root, {
    partitionBy: ['Region', 'month(at)'],
    types: { price: 'decimal(9,2)', tags: 'list<int64>' },
  })
  await buildDataset({ text: HEADER + SECOND }, root, { ifExists: 'append', evolve: true, header: true })
  if (!PEER_SPARK && !PEER_TRINO) throw new Error('Set PEER_SPARK, PEER_TRINO or both.')
  if (PEER_SPARK) checkSpark()
  if (PEER_TRINO) await checkTrino()
} finally {
  rmSync(directory, { recursive: true, force: true })
}
