import type { Progress } from '../../options/progress.ts'
import { formatBytes, formatCount } from '../terminal.ts'

interface ProgressBar {
  update(progress: Progress): void
  stop(): void
}

const PHASES = { scan: 'scanning', convert: 'converting', redo: 'retyping' }

/** Returns a progress bar on standard error, which appears only if the job lasts longer than 200 ms. */
export async function createProgressBar(): Promise<ProgressBar> {
  const { SingleBar } = (await import('cli-progress')).default
  const bar = new SingleBar({
    format: (_options, { progress }, payload) => formatProgressLine(progress, payload),
    clearOnComplete: true,
    stream: process.stderr,
    gracefulExit: false,
  })
  const creationTime = performance.now()
  let phaseStart = { phase: '', time: creationTime }
  let lastUpdateTime = creationTime
  return {
    update(progress) {
      const now = performance.now()
      if (progress.phase !== phaseStart.phase) phaseStart = { phase: progress.phase, time: lastUpdateTime }
      lastUpdateTime = now
      const payload = { ...progress, rate: (progress.bytes * 1000) / (now - phaseStart.time) }
      const fraction = progress.totalBytes ? progress.bytes / progress.totalBytes : 0
      if (bar.isActive) bar.update(fraction, payload)
      else if (now - creationTime > 200) bar.start(1, fraction, payload)
    },
    stop: () => bar.stop(),
  }
}

function formatProgressLine(fraction: number, { phase, bytes, totalBytes, rows, rate }: Progress & { rate: number }): string {
  const statistics = `${formatBytes(bytes)}  ${formatCount(rows)} rows  ${formatBytes(rate)}/s`
  if (!totalBytes) return `${PHASES[phase]}  ${statistics}`
  const seconds = Math.ceil((totalBytes - bytes) / rate)
  const remainingTime = seconds < 100 ? `${seconds}s` : `${Math.ceil(seconds / 60)}min`
  return `${PHASES[phase]} ${'█'.repeat(Math.round(fraction * 16)).padEnd(16, '░')} ${statistics}  ${remainingTime} left`
}
