import type { Transaction } from '../dataset/commit/transaction.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { StagedFiles } from '../dataset/write/staged-files.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { Engine } from '../options/cluster.ts'
import type { HookState } from '../pipeline/checkpoint.ts'
import type { StagedOutput } from '../pipeline/commit/commit.ts'
import { createOutputSchema } from '../pipeline/hooks/hook.ts'
import type { TableState } from '../pipeline/inference/column-types.ts'
import { resolveFinalTypes } from '../pipeline/inference/column-types.ts'
import { scanTypes } from '../pipeline/inference/scan.ts'
import type { Executor, Job } from '../pipeline/job.ts'
import { getEndingProblems } from '../pipeline/problems/ending-problems.ts'
import type { PipelineSettings } from '../pipeline/route.ts'
import { loadTransform } from '../pipeline/run.ts'
import type { Stage } from '../pipeline/stage.ts'
import { planHook, rejectsSchemaFailures, scanForHook } from '../pipeline/transforms/hook-plan.ts'
import type { WorkDirectory } from '../storage/store.ts'
import { convertChunks, reconvertTasks } from './chunk-tasks.ts'
import { ClusterFiles } from './files.ts'
import type { ConvertRound, ScanRequest } from './protocol.ts'
import { Rounds } from './rounds.ts'
import type { RowMap, ScanFindings } from './scan.ts'
import { scanAllRanges } from './scan.ts'

/** The coordinator of a cluster build. It holds the output's lock, plans and commits locally, and has cluster tasks read the input. */
export class ClusterExecutor implements Executor {
  readonly isRemote = true
  readonly #rounds: Rounds
  readonly #rowMaps = new WeakMap<Job, RowMap>()

  constructor(engine: Engine, transaction: Transaction<BuildSettings>) {
    this.#rounds = new Rounds(engine, transaction)
  }

  createFiles(_: WorkDirectory, checkChunk: (chunk: number) => void): StagedFiles {
    return new ClusterFiles(this.#rounds, checkChunk)
  }

  async #scan(job: Job, scanning: ScanRequest): Promise<ScanFindings> {
    const findings = await scanAllRanges(job, this.#rounds, scanning, this.#rowMaps.get(job))
    this.#rowMaps.set(job, findings.map)
    return findings
  }

  async scanTypes(job: Job, requested: number[]): Promise<TableState> {
    return (await this.#scan(job, { find: 'types', requested })).states
  }

  async findMisfittingColumns(job: Job): Promise<Set<string>> {
    return (await this.#scan(job, { find: 'misfits' })).misfitting
  }

  async convert(job: Job, { log, files }: Stage, settings: PipelineSettings): Promise<StagedOutput> {
    const [{ plan }, rounds] = [job, this.#rounds]
    const { options: _, loadArrow: __, ...route } = settings
    const isHooked = route.kind === 'hook'
    const transform = await loadTransform(job, settings)
    const initialStates = await (isHooked ? scanForHook(job, settings) : scanTypes(job, () => true))
    const map = this.#rowMaps.get(job) ?? (await this.#scan(job, { find: 'types', requested: [] })).map
    const passing = rejectsSchemaFailures(job, settings)
      ? await this.#scan(job, { find: 'passing', states: initialStates, route })
      : undefined
    const [states, firstStates] = passing?.failingRowsAffectTypes ? [passing.states, initialStates] : [initialStates, undefined]
    const types = resolveFinalTypes(plan, states)
    const describeOutput = (hook: HookState, spans: ChunkSpan[]): StagedOutput => transform.describe(types, spans, hook)
    // Throw any error that follows from the types before converting anything.
    const schema = isHooked ? createOutputSchema(planHook(types, plan, settings)).save() : undefined
    if (!isHooked) describeOutput({ schema }, [])

    await log.add(plan.problems)
    const round: ConvertRound = { kind: 'convert', ...rounds.getSharedInput(job), route, states, firstStates, schema }
    const completed = await convertChunks(job, rounds, map, round, log)
    await log.finish([...types.problems, ...getEndingProblems(job)])
    const validations = completed.flatMap(({ converted }) => converted.validation ?? [])
    const validation = {
      anyPassed: validations.some(({ anyPassed }) => anyPassed),
      firstFault: validations.find(({ firstFault }) => firstFault)?.firstFault,
    }
    const finalSchema = completed[completed.length - 1].converted.schema
    const staged = describeOutput(
      { schema: finalSchema, validation },
      completed.flatMap(({ converted }) => converted.chunks),
    )
    const written = JSON.stringify(staged.written)
    const earlierSchemas = [...new Set(completed.map(({ converted }) => converted.schema))].filter((candidate) => candidate !== finalSchema)
    const outdated = new Set(
      earlierSchemas.filter((schema) => JSON.stringify(describeOutput({ schema, validation }, []).written) !== written),
    )
    const outdatedTasks = completed.filter(
      ({ converted }) => outdated.has(converted.schema) && converted.files.some(([, , rows]) => rows > 0),
    )
    await reconvertTasks(job, rounds, map, { ...round, schema: finalSchema }, outdatedTasks)
    const tasks = completed.map(({ converted }) => converted)
    if (files instanceof ClusterFiles) files.adoptAll(tasks, staged)
    return staged
  }
}
