// Usage: node serial.js INPUT ROOT. Builds on two threads, and prints the serial fraction of the work.
import { readFileSync } from 'node:fs'
import { buildDataset } from 'csvhive'

const [input, root] = process.argv.slice(2)
/** Returns this thread's CPU time on Linux. Elsewhere returns its event loop's active time, which includes waiting for a core. */
const getThreadCpuMs = () =>
  process.platform === 'linux'
    ? Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8'), 10) / 1e6
    : performance.eventLoopUtilization().active

const workers = []
process.on('worker', (worker) => workers.push(worker))
let utilizations = []
const onProgress = () => {
  utilizations = workers.map((worker) => worker.performance.eventLoopUtilization())
}

const [threadMsBefore, processUsageBefore] = [getThreadCpuMs(), process.cpuUsage()]
await buildDataset(input, root, { threads: 2, onProgress })
const { user, system } = process.cpuUsage(processUsageBefore)
const sumUtilization = (key) => utilizations.reduce((sum, utilization) => sum + utilization[key], 0)
const coordinator = (getThreadCpuMs() - threadMsBefore) / ((user + system) / 1000)
console.log(JSON.stringify({ coordinator, waits: sumUtilization('idle') / (sumUtilization('idle') + sumUtilization('active')) }))
