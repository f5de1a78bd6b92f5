import { once } from 'node:events'
import { createServer as createHttpServer, type RequestListener } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net'
import { createServer as createTlsServer, TLSSocket } from 'node:tls'
import { onTestFinished } from 'vitest'
import { readFixture } from './tables.ts'

const certificate = { key: readFixture('loopback.key'), cert: readFixture('loopback.crt') }

const cleanUps: (() => void)[] = []

/** Starts `server` on a loopback port, and returns the port. */
async function listen(server: Server): Promise<number> {
  const sockets: Socket[] = []
  server.on('connection', (socket: Socket) => sockets.push(socket.on('error', () => {})))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  cleanUps.push(() => {
    for (const socket of sockets) socket.destroy()
    server.close()
  })
  return (server.address() as AddressInfo).port
}

/** Starts `server`, and stops it when the test ends, together with any data servers that an FTP session has opened. */
function startServer(server: Server): Promise<number> {
  onTestFinished(() => {
    for (const cleanUp of cleanUps.splice(0)) cleanUp()
  })
  return listen(server)
}

export async function serveHttp(handle: RequestListener): Promise<string> {
  return `http://127.0.0.1:${await startServer(createHttpServer(handle))}`
}

export async function serveHttps(handle: RequestListener): Promise<string> {
  return `https://127.0.0.1:${await startServer(createHttpsServer(certificate, handle))}`
}

interface FtpSetup {
  /** Served as `data.csv`, to anyone unless there is a password. */
  content: Buffer
  password?: string
  tls?: 'implicit' | 'explicit'
  /** Commands that the server does not know. */
  without?: string[]
  /** The fault to inject halfway through each successive transfer. Later transfers succeed. */
  faults?: ('cut' | 'stall')[]
}

/** Starts an FTP server for `setup`. Returns its host and port, and the list in which it records commands. */
export async function serveFtp(setup: FtpSetup): Promise<{ host: string; commands: string[] }> {
  const commands: string[] = []
  const port = await startServer(createSocketServer(setup.tls === 'implicit', (socket) => handleFtpSession(socket, setup, commands)))
  return { host: `127.0.0.1:${port}`, commands }
}

function createSocketServer(isSecure: boolean, accept: (socket: Socket) => void): Server {
  const ignoreErrors = (socket: Socket): void => accept(socket.on('error', () => {}))
  return isSecure ? createTlsServer(certificate, ignoreErrors) : createServer(ignoreErrors)
}

function handleFtpSession(socket: Socket, setup: FtpSetup, commands: string[]): void {
  let control = socket
  let offset = 0
  const dataSockets: Promise<Socket>[] = []
  const reply = (line: string): void => void control.write(`${line}\r\n`)
  const replyIfFound = (path: string, line: string): void => reply(path === 'data.csv' ? line : '550 No such file')

  const handlers: Record<string, (argument: string) => unknown> = {
    AUTH() {
      reply('234 Go ahead')
      control.off('data', handleCommand)
      control = new TLSSocket(control, { isServer: true, ...certificate }).on('data', handleCommand).on('error', () => {})
    },
    USER: () => reply('331 Password, please'),
    PASS: (password) => reply(setup.password && password !== setup.password ? `530 ${password} is wrong` : '230 Welcome'),
    TYPE: () => reply('200 OK'),
    SIZE: (path) => replyIfFound(path, `213 ${setup.content.length}`),
    MDTM: (path) => replyIfFound(path, '213 20240131120000'),
    REST(position) {
      offset = Number(position)
      reply('350 Go on')
    },
    async EPSV() {
      const data = createSocketServer(setup.tls !== undefined, () => {})
      dataSockets.push(once(data, setup.tls ? 'secureConnection' : 'connection').then(([accepted]) => accepted))
      reply(`229 Passive (|||${await listen(data)}|)`)
    },
    async RETR(path) {
      replyIfFound(path, '150 Sending')
      const data = await dataSockets.pop()
      if (path !== 'data.csv' || !data) return
      const fault = setup.faults?.shift()
      const rest = setup.content.subarray(offset)
      if (!fault) data.end(rest, () => reply('226 Done'))
      else if (fault === 'stall') data.write(rest.subarray(0, rest.length >> 1))
      else data.end(rest.subarray(0, rest.length >> 1), () => setTimeout(() => reply('426 Cut'), 50))
    },
  }

  function handleCommand(bytes: Buffer): void {
    const line = bytes.toString('latin1').trim()
    const [verb, argument = ''] = line.split(' ')
    commands.push(line)
    if (Object.hasOwn(handlers, verb) && !setup.without?.includes(verb)) handlers[verb](argument)
    else reply('502 Not known')
  }

  control.on('data', handleCommand)
  reply('220 Ready')
}
