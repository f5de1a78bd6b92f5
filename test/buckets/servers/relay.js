import { once } from 'node:events'
import { createServer, request as send } from 'node:http'

/**
 * Starts a proxy that forwards requests to `target` and records them in `requests`. `getFault` may return a fault to inject: an HTTP
 * status, `reset`, `stall`, `short` (half of the body is sent), `stall-body`, or `lost` (the request is executed, and its response is
 * dropped).
 */
export async function startRelay(target, getFault = () => undefined) {
  const requests = []
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request
    const record = { method, url: decodeURIComponent(url), headers, bytes: 0, time: performance.now() }
    requests.push(record)
    request.on('error', () => {})
    const fault = await getFault(record)
    if (fault === 'reset') return request.socket.resetAndDestroy()
    if (fault === 'stall') return request.resume()
    if (typeof fault === 'number') return request.resume().on('end', () => response.writeHead(fault).end())
    const { hostname, port } = new URL(target)
    const upstreamRequest = send({ hostname, port, path: url, method, headers }, (upstreamResponse) => {
      const halfLength = Number(upstreamResponse.headers['content-length']) >> 1
      if (fault === 'lost') return upstreamResponse.resume().on('end', () => request.socket.destroy())
      response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers)
      upstreamResponse.on('data', ({ length }) => {
        record.bytes += length
      })
      if (!fault || !halfLength || method === 'HEAD') return upstreamResponse.pipe(response)
      upstreamResponse.once('data', (bytes) => {
        upstreamResponse.destroy()
        response.write(bytes.subarray(0, halfLength), () => fault === 'short' && request.socket.destroy())
      })
    })
    response.on('close', () => response.writableFinished || upstreamRequest.destroy())
    request.pipe(upstreamRequest.on('error', () => request.socket.destroy()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => server.close().closeAllConnections()
  return { endpoint: `http://127.0.0.1:${server.address().port}`, requests, stop }
}
