import { OFFLINE } from '../../offline.js'
import { getAzureVariables, getGcsVariables, getPythonPath, getS3Variables, startAzurite, startGcsMock, startSeaweed } from './start.js'

/** Vitest runs this once, and its workers inherit the variables. */
export default async function setUp() {
  Object.assign(process.env, OFFLINE, { PEER_PYTHON: getPythonPath() })
  const servers = await Promise.all([startSeaweed(), startAzurite(), startGcsMock()])
  const [s3, az, gs] = servers.map(({ endpoint }) => endpoint)
  Object.assign(process.env, getS3Variables(s3), getAzureVariables(az), getGcsVariables(gs), { ENDPOINTS: JSON.stringify({ s3, az, gs }) })
  return () => {
    for (const { stop } of servers) stop()
  }
}
