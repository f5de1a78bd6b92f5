import { expect, test, vi } from 'vitest'
import { computeSizes, computeThreadCount } from '../../src/executor/budget.ts'

const machine = vi.hoisted(() => ({ cores: 2, gigabytes: 8 }))

vi.mock('node:os', () => ({ availableParallelism: () => machine.cores, totalmem: () => machine.gigabytes * 2 ** 30 }))
vi.spyOn(process, 'constrainedMemory').mockReturnValue(0)

const workload = { columns: 18, recordBytes: 100, route: undefined }

function countThreads(cores: number, gigabytes: number, options = {}) {
  Object.assign(machine, { cores, gigabytes })
  return computeThreadCount(options, workload, 1e10)
}

test('there is one thread for each core, limited to what fits in an eighth of the memory', () => {
  expect([countThreads(10, 16), countThreads(64, 64), countThreads(16, 2), countThreads(16, 0.5), countThreads(1, 16)]).toEqual([
    10, 64, 6, 2, 1,
  ])
})

test("a container's limit counts as the machine's memory", () => {
  vi.mocked(process.constrainedMemory).mockReturnValue(2 ** 31)
  expect(countThreads(16, 64)).toBe(6)
  vi.mocked(process.constrainedMemory).mockReturnValue(0)
})

test('a given budget holds, whatever the machine and `threads`', () => {
  expect([countThreads(16, 64, { memory: '128MB' }), countThreads(16, 64, { memory: '128MB', threads: 8 })]).toEqual([2, 2])
})

test('the size of a split, and so the output, is the same on any machine that has the default budget', () => {
  const computeMachineSizes = (cores: number, gigabytes: number) => {
    Object.assign(machine, { cores, gigabytes })
    return computeSizes({}, workload)
  }
  expect(computeMachineSizes(64, 256)).toEqual(computeMachineSizes(1, 0.25))
})
