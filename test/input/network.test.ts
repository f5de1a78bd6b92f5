import { execFile } from 'node:child_process'
import type { IncomingHttpHeaders, OutgoingHttpHeaders, RequestListener } from 'node:http'
import { promisify } from 'node:util'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { generateLargeCsv, LARGE_ROWS } from '../fixtures.ts'
import { bin, listFiles, setUp } from '../support.ts'
import { serveFtp, serveHttp, serveHttps } from './servers.ts'
import { buildAndFormat, captureBuildError, getFixturePath, readDatasetAsCsv, trees } from './tables.ts'

const content = Buffer.from(trees)
const HALF = content.length >> 1

/** Sends half of `trees` and drops the connection; later requests go to `next`. */
function dropOnce(headers: OutgoingHttpHeaders, next: RequestListener): RequestListener {
  let dropped = false
  return (request, response) => {
    if (dropped) return next(request, response)
    dropped = true
    response.writeHead(200, headers).write(content.subarray(0, HALF), () => setTimeout(() => response.destroy(), 50))
  }
}

/** Builds from `url` in a child process, since Node reads NODE_EXTRA_CA_CERTS only at startup. Returns the dataset as CSV. */
async function buildWithTrustedCertificate(url: string): Promise<string> {
  const { root } = setUp('')
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: getFixturePath('loopback.crt') }
  await promisify(execFile)(process.execPath, [bin, 'build', url, root], { env })
  return readDatasetAsCsv(root)
}

describe('http', () => {
  test('a compressed file is read with one request', async () => {
    let requests = 0
    const url = await serveHttp((_, response) => response.setHeader('x-count', ++requests).end(gzipSync(trees)))
    expect(await buildAndFormat(url)).toBe(trees)
    expect(requests).toBe(1)
  })

  test('a dropped connection is resumed with a range', async () => {
    let requestHeaders: IncomingHttpHeaders = {}
    const url = await serveHttp(
      dropOnce({ etag: '"v1"', 'content-length': content.length }, (request, response) => {
        requestHeaders = request.headers
        const range = `bytes ${HALF}-${content.length - 1}/${content.length}`
        response.writeHead(206, { etag: '"v1"', 'content-range': range }).end(content.subarray(HALF))
      }),
    )
    expect(await buildAndFormat(url)).toBe(trees)
    expect(requestHeaders).toMatchObject({ range: `bytes=${HALF}-`, 'if-range': '"v1"' })
  })

  test('a server with no ranges is read again from the start', async () => {
    expect(await buildAndFormat(await serveHttp(dropOnce({}, (_, response) => response.end(content))))).toBe(trees)
  })

  test('a file that changed between tries is refused', async () => {
    const url = await serveHttp(dropOnce({ etag: '"v1"' }, (_, response) => response.end(trees.replace('oak', 'yew'))))
    expect(await captureBuildError(url)).toMatch(/^NETWORK: .*changed on the server/)
  })

  test.each([
    { etag: 'W/"v"' },
    { etag: 'W/"v"', 'last-modified': 'Wed, 31 Jan 2024 12:00:00 GMT' },
    { 'last-modified': 'Wed, 31 Jan 2024 12:00:00 GMT' },
  ])('%j does not splice two versions', async (validators) => {
    const other = Buffer.from(trees.replaceAll('oak', 'yew'))
    const url = await serveHttp(
      dropOnce({ ...validators, 'content-length': content.length }, ({ headers }, response) => {
        if (!headers.range) return response.writeHead(200, validators).end(other)
        return response
          .writeHead(206, { ...validators, 'content-range': `bytes ${HALF}-${other.length - 1}/${other.length}` })
          .end(other.subarray(HALF))
      }),
    )
    expect(await captureBuildError(url)).toMatch(/^NETWORK: .*changed on the server/)
  })

  test('a body with no length must end with a row, or be an archive', async () => {
    const bodies = [content.subarray(0, -2), Buffer.from('id,v\n1,"a\n'), content.subarray(0, -2), content, gzipSync(trees.trimEnd())]
    const url = await serveHttp(({ socket }) =>
      socket.end(Buffer.concat([Buffer.from('HTTP/1.0 200 OK\r\n\r\n'), bodies.shift() as Buffer])),
    )
    for (const _ of ['in a field', 'between quotes'])
      expect(await captureBuildError(url, { retries: 0 })).toMatch(/^NETWORK: .*ends inside a row.*download it first/)
    expect(await buildAndFormat(url)).toBe(trees)
    expect(await buildAndFormat(url)).toBe(trees)
  })

  test('a short body never becomes a dataset', async () => {
    const url = await serveHttp(dropOnce({ 'content-length': content.length }, () => {}))
    expect(await captureBuildError(url, { retries: 0 })).toMatch(
      new RegExp(`^NETWORK: .*past byte ${HALF} of ${content.length}.*\`retries\``),
    )
  })

  test.each([
    [404, 1],
    [503, 2],
  ])('status %i is refused after %i requests, with no secret in the message', async (status, expected) => {
    let requests = 0
    const url = await serveHttp((_, response) => response.writeHead(status, { 'x-count': ++requests }).end(content))
    const message = await captureBuildError(`${url.replace('//', '//me:secret@')}/a.csv?token=secret`, { retries: 1 })
    expect(message).toMatch(new RegExp(`^NETWORK: Cannot download ${url}/a.csv.* ${status} `))
    expect(message).not.toContain('secret')
    expect(requests).toBe(expected)
  })

  test('an error page with status 200 is refused, but mislabelled data is read', async () => {
    const url = await serveHttp((request, response) => {
      response.setHeader('content-type', 'text/html').end(request.url === '/page' ? '<h1>Sign in</h1>' : content)
    })
    expect(await captureBuildError(`${url}/page`)).toMatch(/^NETWORK: .*HTML/)
    expect(await buildAndFormat(`${url}/data`)).toBe(trees)
  })

  test.each(['headers', 'body'])('a server that stalls in its %s times out', async (phase) => {
    const url = await serveHttp((_, response) => phase === 'body' && response.write(content))
    expect(await captureBuildError(url, { timeout: 100, retries: 0 })).toMatch(/^NETWORK: .*timed out.*`timeout`/)
  })

  test('a signal ends a download', async () => {
    expect(await captureBuildError(await serveHttp(() => {}), { signal: AbortSignal.timeout(100) })).toMatch(/^ABORTED/)
  })

  test('credentials follow a redirect within their origin only', async () => {
    const receivedCredentials: unknown[][] = []
    const recordCredentials = (headers: IncomingHttpHeaders): number => receivedCredentials.push([headers.authorization, headers['x-key']])
    const other = await serveHttp((request, response) => recordCredentials(request.headers) && response.end(content))
    const url = await serveHttp((request, response) => {
      recordCredentials(request.headers)
      response.writeHead(302, { location: request.url === '/' ? '/moved' : other }).end()
    })
    expect(await buildAndFormat(url.replace('//', '//me:p%40ss@'), { headers: { 'X-Key': 'k' } })).toBe(trees)
    const credentials = [`Basic ${btoa('me:p@ss')}`, 'k']
    expect(receivedCredentials).toEqual([credentials, credentials, [undefined, undefined]])
  })

  test('a redirect loop, a bad header and an unknown protocol are refused', async () => {
    const url = await serveHttp((_, response) => response.writeHead(302, { location: '/' }).end())
    expect(await captureBuildError(url)).toMatch(/^NETWORK: .*redirects more than/)
    expect(await captureBuildError(url, { headers: { key: 'a\nb' } })).toMatch(/^OPTION: .*`headers`/)
    expect(await captureBuildError(url.replace('http', 'sftp'))).toMatch(/^INPUT: sftp:\/\/ URLs/)
  })

  test('status 203, Brotli and a Location in UTF-8 are read', async () => {
    const url = await serveHttp((request, response) => {
      if (request.url === '/%C3%A9t%C3%A9') return response.writeHead(203, { 'content-encoding': 'br' }).end(brotliCompressSync(trees))
      return response.writeHead(request.url === '/' ? 302 : 404, { location: Buffer.from('/été').toString('latin1') }).end()
    })
    expect(await buildAndFormat(url)).toBe(trees)
  })

  test("Retry-After as a date counts by the server's clock", async () => {
    const times: number[] = []
    const busy = { date: 'Wed, 31 Jan 2024 12:00:00 GMT', 'retry-after': 'Wed, 31 Jan 2024 12:00:01 GMT' }
    const url = await serveHttp((_, response) =>
      times.push(Date.now()) === 1 ? response.writeHead(503, busy).end() : response.end(content),
    )
    expect(await buildAndFormat(url)).toBe(trees)
    expect(times[1] - times[0]).toBeGreaterThan(900)
  })

  test('proxy variables are honoured, and their passwords are not shown', async () => {
    const [proxiedUrls, url] = [[], await serveHttp((_, response) => response.end(content))]
    const proxy = await serveHttp(({ url, headers }, response) => {
      proxiedUrls.push(url)
      response.writeHead(headers['proxy-authorization'] === `Basic ${btoa('me:right')}` ? 200 : 407).end(content)
    })
    const stubVariables = (variables) => Object.entries(variables).map(([name, value]) => vi.stubEnv(name, value as string))
    onTestFinished(() => void vi.unstubAllEnvs())
    stubVariables({ http_proxy: proxy.replace('//', '//me:right@') })
    expect([await buildAndFormat(url), proxiedUrls]).toEqual([trees, []])
    stubVariables({ no_proxy: '', NO_PROXY: '' })
    expect([await buildAndFormat(`${url}/a`), proxiedUrls]).toEqual([trees, [`${url}/a`]])
    stubVariables({ http_proxy: proxy.replace('//', '//me:secret@') })
    expect(await captureBuildError(url)).toMatch(/^NETWORK: (?!.*secret).*407.*proxy's user name/)
  })

  test('https needs a trusted certificate', async () => {
    const url = await serveHttps((_, response) => response.end(content))
    expect(await captureBuildError(url)).toMatch(/^NETWORK: .*certificate is not trusted/)
    expect(await buildWithTrustedCertificate(url)).toBe(trees)
  })
})

describe('a server that takes ranges', () => {
  const [first, second] = ['1.50', '2.50'].map((price) => Buffer.from(generateLargeCsv(price)))
  /** Serves `getContent(count)`, where `count` is the number of range requests so far, and records their ranges. */
  async function serveRanges(getContent: (count: number) => Buffer) {
    const ranges: number[][] = []
    const url = await serveHttp(({ headers }, response) => {
      const bytes = getContent(ranges.length)
      const common = { etag: bytes === first ? '"1"' : '"2"', 'accept-ranges': 'bytes' }
      if (!headers.range) return response.writeHead(200, { ...common, 'content-length': bytes.length }).end(bytes)
      const [from, to] = headers.range.match(/\d+/g).map(Number)
      ranges.push([from, to])
      return response
        .writeHead(206, { ...common, 'content-range': `bytes ${from}-${to}/${bytes.length}` })
        .end(bytes.subarray(from, to + 1))
    })
    return { url, ranges }
  }

  test('is read with range requests, with no spool', async () => {
    const [{ url, ranges }, { dir, root }, names] = [await serveRanges(() => first), setUp(''), new Set<string>()]
    const processTable = () => void listFiles(dir).map((name) => names.add(name))
    expect((await buildDataset(url, root, { processTable })).rows).toBe(LARGE_ROWS)
    expect(ranges.length).toBeGreaterThan(5)
    expect([...names].filter((name) => name.includes('spool'))).toEqual([])
  })

  test('fails the build if its file changes, even where it ignores conditions', async () => {
    const { url } = await serveRanges((count) => (count < 4 ? first : second))
    expect(await captureBuildError(url)).toMatch(/^INPUT: .*changed while it was being read/)
  })
})

describe('ftp', () => {
  test('a type at the end of a URL is no part of the name', async () => {
    expect(await buildAndFormat(`ftp://${(await serveFtp({ content })).host}/data.csv;type=i`)).toBe(trees)
  })
  test('a cut transfer is resumed', async () => {
    const { host, commands } = await serveFtp({ content, password: 'p@ss', faults: ['cut'] })
    expect(await buildAndFormat(`ftp://me:p%40ss@${host}/data.csv`)).toBe(trees)
    expect(commands).toContain(`REST ${HALF}`)
  })

  test('a cut is noticed on a server that gives no size and cannot resume', async () => {
    const { host } = await serveFtp({ content, without: ['SIZE', 'REST'], faults: ['cut', 'cut'] })
    expect(await captureBuildError(`ftp://${host}/data.csv`, { retries: 0 })).toMatch(/^NETWORK: .*426/)
    expect(await buildAndFormat(`ftp://${host}/data.csv`)).toBe(trees)
  })

  test('a missing file, a wrong password and a stall are refused', async () => {
    const { host } = await serveFtp({ content, password: 'right', faults: ['stall'] })
    expect(await captureBuildError(`ftp://me:right@${host}/other.csv`)).toMatch(/^NETWORK: .*550/)
    expect(await captureBuildError(`ftp://me:secret@${host}/data.csv`)).toMatch(/^NETWORK: (?!.*secret).*login was refused/)
    expect(await captureBuildError(`ftp://me:right@${host}/data.csv`, { timeout: 200, retries: 0 })).toMatch(/^NETWORK: .*timed out/)
  })

  test.each(['implicit', 'explicit'] as const)('ftps with %s TLS', async (tls) => {
    const { host } = await serveFtp({ content: gzipSync(trees), tls })
    expect(await buildWithTrustedCertificate(`ftps://${host}/data.csv`)).toBe(trees)
  })

  test('ftps never sends a password in the clear', async () => {
    const { host, commands } = await serveFtp({ content, without: ['AUTH'] })
    expect(await captureBuildError(`ftps://me:secret@${host}/data.csv`, { retries: 0 })).toMatch(/^NETWORK/)
    expect(commands.join()).not.toContain('secret')
  })
})
