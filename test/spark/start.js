// Installs Spark, and starts a standalone master and two workers of one core each on 127.0.0.1.
import { join } from 'node:path'
import { installCondaPrograms } from '../conda.js'
import { findFreePorts, startServer } from '../serve.js'

export const getSparkBinDirectory = () =>
  installCondaPrograms('spark', ['pyspark=4.1.2', 'openjdk=17', 'python=3.12', 'pandas', 'polars', 'ruff', 'mypy'])

export function getSparkVariables() {
  const binDirectory = getSparkBinDirectory()
  return {
    SPARK_HOME: join(binDirectory, '..', 'lib', 'python3.12', 'site-packages', 'pyspark'),
    JAVA_HOME: join(binDirectory, '..', 'lib', 'jvm'),
    PYSPARK_PYTHON: join(binDirectory, 'python'),
    SPARK_LOCAL_IP: '127.0.0.1',
  }
}

export const SPARK_CONF = { 'spark.driver.host': '127.0.0.1', 'spark.ui.enabled': 'false' }

/** Starts the cluster. Its workers inherit the environment variables of this process. */
export async function startSpark() {
  const env = getSparkVariables()
  const [port, webUiPort] = await findFreePorts(2)
  const master = `spark://127.0.0.1:${port}`
  const createDaemonCommand = (name, ...flags) => [
    join(env.SPARK_HOME, 'bin', 'spark-class'),
    `org.apache.spark.deploy.${name}`,
    '--host',
    '127.0.0.1',
    ...flags,
  ]
  const state = async () => (await fetch(`http://127.0.0.1:${webUiPort}/json/`)).json()
  const stopMaster = await startServer(() => createDaemonCommand('master.Master', '--port', port, '--webui-port', webUiPort), state, {
    ...env,
    SPARK_MASTER_OPTS: '-Dspark.master.rest.enabled=false',
  })
  const workers = []
  async function addWorker() {
    const [workerPort] = await findFreePorts(1)
    const flags = ['--port', workerPort, '--webui-port', 0, '--cores', 1, '--memory', '2g']
    const isReady = async () => (await state()).workers.some((worker) => worker.port === workerPort)
    workers.push(
      await startServer((directory) => createDaemonCommand('worker.Worker', ...flags, '--work-dir', directory, master), isReady, env),
    )
  }
  await Promise.all([addWorker(), addWorker()])
  const stop = () => {
    for (const kill of [...workers, stopMaster]) kill()
  }
  return { master, state, addWorker, killWorker: () => workers.shift()(), stop }
}
