// The part of Google Cloud Storage's JSON API that csvhive uses, from its reference. Usage: node gcs-mock.js PORT
// The bucket `lake` may be written, and `locked` only read.
import { createHash } from 'node:crypto'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'

const buckets = { lake: new Map(), locked: new Map() }
let generation = Date.now() * 1000

const createError = (code, reason, message) => ({
  status: code,
  json: { error: { code, message, errors: [{ domain: 'global', reason, message }] } },
})
const createNotFoundError = (name) => createError(404, 'notFound', `No such object: ${name}`)

function toResource({ name, bytes, generation, updated, isComposite }) {
  const md5Hash = isComposite ? undefined : createHash('md5').update(bytes).digest('base64')
  return { kind: 'storage#object', name, size: String(bytes.length), generation: String(generation), updated, md5Hash }
}

function writeObject(bucket, name, bytes, query, isComposite = false) {
  const expected = query.get('ifGenerationMatch')
  if (expected !== null && Number(expected) !== (bucket.get(name)?.generation ?? 0))
    return createError(412, 'conditionNotMet', 'A precondition did not hold.')
  if (Buffer.byteLength(name) > 1024 || /[\r\n]/.test(name)) return createError(400, 'invalid', 'The name is not allowed.')
  bucket.set(name, { name, bytes, generation: ++generation, updated: new Date().toISOString(), isComposite })
  return { json: toResource(bucket.get(name)) }
}

function listObjects(bucket, query) {
  const [prefix, delimiter, pageToken] = ['prefix', 'delimiter', 'pageToken'].map((name) => query.get(name) ?? '')
  const getEntryName = (name) => {
    const delimiterIndex = delimiter ? name.indexOf(delimiter, prefix.length) : -1
    return delimiterIndex < 0 ? name : name.slice(0, delimiterIndex + 1)
  }
  const entryNames = [...new Set([...bucket.keys()].filter((name) => name.startsWith(prefix)).map(getEntryName))]
    .sort()
    .filter((name) => name > pageToken)
  const page = entryNames.slice(0, 1000)
  const isPrefix = (name) => delimiter && name.endsWith(delimiter) && name !== prefix
  const items = page.filter((name) => !isPrefix(name)).map((name) => toResource(bucket.get(name)))
  const prefixes = page.filter(isPrefix)
  return {
    json: {
      ...(items.length && { items }),
      ...(prefixes.length && { prefixes }),
      ...(entryNames.length > 1000 && { nextPageToken: page.at(-1) }),
    },
  }
}

function downloadObject({ bytes, generation }, range) {
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(range ?? '') ?? []
  const headers = { 'x-goog-generation': generation, 'x-goog-stored-content-encoding': 'identity' }
  if (first === undefined) return { bytes, headers }
  if (Number(first) >= bytes.length) return createError(416, 'requestedRangeNotSatisfiable', 'The range is not in the object.')
  const end = Math.min(Number(last || bytes.length), bytes.length - 1)
  return {
    status: 206,
    bytes: bytes.subarray(Number(first), end + 1),
    headers: { ...headers, 'content-range': `bytes ${first}-${end}/${bytes.length}` },
  }
}

/** Returns the second part of the multipart/related `body`. `type` is the Content-Type header. */
function getMultipartContent(body, type) {
  const boundary = `--${/boundary=(.*)/.exec(type)[1]}`
  const start = body.indexOf('\r\n\r\n', body.indexOf(boundary, boundary.length)) + 4
  return body.subarray(start, body.lastIndexOf(`\r\n${boundary}--`))
}

function handleRequest({ method, url, headers }, body) {
  const [path, search] = url.split('?')
  const query = new URLSearchParams(search)
  const [bucketName, , name, action, , , , target] = path
    .replace(/^.*?\/b\//, '')
    .split('/')
    .map(decodeURIComponent)
  const bucket = buckets[bucketName]
  if (!bucket) return createError(404, 'notFound', 'The specified bucket does not exist.')
  if (method !== 'GET' && bucketName === 'locked') return createError(403, 'forbidden', 'The caller may not write here.')
  if (!name)
    return method === 'GET'
      ? listObjects(bucket, query)
      : writeObject(bucket, query.get('name'), getMultipartContent(body, headers['content-type']), query)
  if (action === 'compose') {
    const names = JSON.parse(body).sourceObjects.map(({ name }) => name)
    if (names.length > 32) return createError(400, 'invalid', 'At most 32 objects can be composed.')
    const missing = names.find((source) => !bucket.has(source))
    return missing
      ? createNotFoundError(missing)
      : writeObject(bucket, name, Buffer.concat(names.map((source) => bucket.get(source).bytes)), query, true)
  }
  const object = bucket.get(name)
  if (!object || Number(query.get('generation') ?? object.generation) !== object.generation) return createNotFoundError(name)
  if (action === 'rewriteTo') {
    const written = writeObject(bucket, target, object.bytes, query, object.isComposite)
    return written.status ? written : { json: { kind: 'storage#rewriteResponse', done: true, resource: written.json } }
  }
  if (method === 'DELETE' && Number(query.get('ifGenerationMatch') ?? object.generation) !== object.generation)
    return createError(412, 'conditionNotMet', 'A precondition did not hold.')
  if (method === 'DELETE') return { status: bucket.delete(name) && 204, bytes: Buffer.alloc(0) }
  return query.get('alt') === 'media' ? downloadObject(object, headers.range) : { json: toResource(object) }
}

createServer(async (request, response) => {
  const body = await buffer(request).catch(() => undefined)
  if (!body) return
  const { status = 200, json, bytes = Buffer.from(JSON.stringify(json)), headers } = handleRequest(request, body)
  response
    .writeHead(status, {
      'content-type': json ? 'application/json' : 'application/octet-stream',
      'content-length': bytes.length,
      ...headers,
    })
    .end(bytes)
}).listen(Number(process.argv[2]), '127.0.0.1')
