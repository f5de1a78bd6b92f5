import { once } from 'node:events'
import { request as send } from 'node:http'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { readBack, setUp } from '../support.ts'
import { serveHttp } from './servers.ts'
import { buildAndFormat, captureBuildError, trees } from './tables.ts'

test.each([
  ['a Blob', () => new Blob([gzipSync(trees)])],
  ['a Response', () => new Response(trees)],
  ['a Request', () => new Request('http://127.0.0.1/', { method: 'POST', body: trees })],
])('%s is an input', async (_, createInput) => {
  expect(await buildAndFormat(createInput())).toBe(trees)
})

test('names reach the rows, the report and the loads', async () => {
  const { root } = setUp('')
  const url = await serveHttp((_, response) => response.end('a,b\n3,x\n'))
  const load = async () =>
    buildDataset(
      [
        new File(['a,b\n1,x\n'], 'one.csv'),
        { stream: Readable.from(['a,b\n2,x\n2\n']), name: 'two.csv' },
        await fetch(`${url}/three.csv?key=secret`),
      ],
      root,
      {
        sourceColumn: 'from',
        ifExists: 'append',
      },
    )
  expect((await load()).problems.first).toMatchObject([{ source: 'two.csv', line: 3 }])
  expect((await load()).skipped).toHaveLength(3)
  expect((await readBack(root)).rows.map((row) => row.find((value) => /csv/.test(value as string)))).toEqual([
    'one.csv',
    'two.csv',
    'two.csv',
    `${url}/three.csv`,
  ])
})

test('a Response that is an error, or has been read, is refused', async () => {
  expect(await captureBuildError(new Response('a\n1\n', { status: 404 }))).toMatch(/^NETWORK: .*404/)
  const used = new Response(trees)
  await used.text()
  expect(await captureBuildError(used)).toMatch(/^OPTION: .*read already/)
  const parsed = Readable.from([trees])
  await text(parsed)
  expect(await captureBuildError(parsed)).toMatch(/^OPTION: .*read already/)
})

test('a form and an error page are refused, but mislabelled data is read', async () => {
  const body = new FormData()
  body.set('file', new File([trees], 'a.csv'))
  const url = await serveHttp((request, response) => buildDataset(request, root).catch(({ message }) => response.end(message)))
  const { root } = setUp('')
  expect(await (await fetch(url, { method: 'POST', body })).text()).toMatch(/is a form.*give its file/)
  expect(await captureBuildError(new Request(url, { method: 'POST', body }))).toMatch(/^INPUT: .*is a form/)
  expect(await captureBuildError(Response.json({ error: 'no' }))).toMatch(/^INPUT: .*error page/)
  expect(await buildAndFormat(new Response(trees, { headers: { 'content-type': 'text/html' } }))).toBe(trees)
})

test.each([
  ['Node', (request) => request],
  ['web', (request) => new Request('http://127.0.0.1/', { method: 'POST', body: Readable.toWeb(request), duplex: 'half' } as RequestInit)],
])('a %s request that is refused can still be answered', async (_, toInput) => {
  const { root } = setUp('')
  const url = await serveHttp((request, response) =>
    buildDataset(toInput(request), root, { columns: ['none'] }).catch(({ code }) => response.writeHead(400).end(code)),
  )
  const upload = send(url, { method: 'POST' }).end(`a,b\n${'1,2\n'.repeat(7_500_000)}`)
  const [[response]] = await Promise.all([once(upload, 'response'), once(upload, 'finish')])
  expect([response.statusCode, await text(response)]).toEqual([400, 'OPTION'])
})
