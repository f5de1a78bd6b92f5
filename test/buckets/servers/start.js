// Installs and starts the servers that the storage tests and the bucket benchmark use, all on 127.0.0.1.
import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { installCondaPrograms } from '../../conda.js'
import { findFreePorts, startServer } from '../../serve.js'

const serversDirectory = fileURLToPath(new URL('.', import.meta.url))
const getBinDirectory = () => installCondaPrograms('storage', ['seaweedfs=4.18', 'python=3.12', 'pyarrow', 'polars'])

export const getPythonPath = () => join(getBinDirectory(), 'python')

export async function startSeaweed() {
  const ports = await findFreePorts(8)
  const endpoint = `http://127.0.0.1:${ports[6]}`
  const createIdentity = (name, actions) => ({ name, credentials: [{ accessKey: name, secretKey: `${name}-secret` }], actions })
  const identities = [
    createIdentity('writer', ['Admin', 'Read', 'Write', 'List']),

    createIdentity('reader', ['Read', 'List']),
  ]
  const portFlags = ['master', 'volume', 'filer', 's3'].flatMap((part, i) => [
    `-${part}.port=${ports[2 * i]}`,
    `-${part}.port.grpc=${ports[2 * i + 1]}`,
  ])
  const flags = [
    '-ip=127.0.0.1',
    '-ip.bind=127.0.0.1',
    '-master.telemetry=false',
    '-master.peers=none',
    '-volume.max=200',
    '-master.volumeSizeLimitMB=1024',
  ]
  const sdk = await import('@aws-sdk/client-s3')
  const credentials = { accessKeyId: 'writer', secretAccessKey: 'writer-secret' }
  const client = new sdk.S3Client({ endpoint, region: 'us-east-1', forcePathStyle: true, credentials, maxAttempts: 1 })
  const stop = await startServer(
    (directory) => {
      writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }))
      return [
        join(getBinDirectory(), 'weed'),
        'server',
        `-dir=${directory}`,
        ...flags,
        ...portFlags,
        '-s3',
        '-s3.port.iceberg=0',
        '-s3.config=s3.json',
      ]
    },
    async () => {
      await client.send(new sdk.CreateBucketCommand({ Bucket: 'lake' })).catch(() => {})
      return client.send(new sdk.PutObjectCommand({ Bucket: 'lake', Key: 'ready', Body: 'x'.repeat(4096) }))
    },
  )
  client.destroy()
  return { endpoint, stop }
}

export function getS3Variables(endpoint, user = 'writer') {
  return { AWS_ENDPOINT_URL: endpoint, AWS_REGION: 'us-east-1', AWS_ACCESS_KEY_ID: user, AWS_SECRET_ACCESS_KEY: `${user}-secret` }
}

export async function startAzurite() {
  const program = join(serversDirectory, 'node_modules', 'azurite', 'dist', 'src', 'blob', 'main.js')
  if (!existsSync(program)) execFileSync('npm', ['ci', '--silent'], { cwd: serversDirectory, stdio: 'inherit' })
  const [port] = await findFreePorts(1)
  const endpoint = `http://127.0.0.1:${port}`
  const { BlobServiceClient } = await import('@azure/storage-blob')
  const service = BlobServiceClient.fromConnectionString(getAzureVariables(endpoint).AZURE_STORAGE_CONNECTION_STRING, {
    retryOptions: { maxTries: 1 },
  })
  const flags = ['--blobHost', '127.0.0.1', '--blobPort', String(port), '--disableTelemetry', '--skipApiVersionCheck', '--silent']
  const stop = await startServer(
    (directory) => [process.execPath, program, ...flags, '--location', directory],
    () => service.createContainer('lake'),
  )
  return { endpoint, stop }
}

/** The published key of Azurite's default account. */
export const AZURITE_KEY = 'Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=='

export function getAzureVariables(endpoint, key = AZURITE_KEY) {
  const account = 'devstoreaccount1'
  return {
    AZURE_STORAGE_CONNECTION_STRING: `DefaultEndpointsProtocol=http;AccountName=${account};AccountKey=${key};BlobEndpoint=${endpoint}/${account}`,
  }
}

export async function startGcsMock() {
  const [port] = await findFreePorts(1)
  const endpoint = `http://127.0.0.1:${port}`
  const stop = await startServer(
    () => [process.execPath, join(serversDirectory, 'gcs-mock.js'), String(port)],
    () => fetch(`${endpoint}/b/lake/o`),
  )
  return { endpoint, stop }
}

export const getGcsVariables = (endpoint) => ({ STORAGE_EMULATOR_HOST: endpoint })
