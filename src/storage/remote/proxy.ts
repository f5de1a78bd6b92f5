import type { Agent } from 'node:http'
import { getProxyForUrl } from 'proxy-from-env'
import { PermanentError } from './retry.ts'

/** Returns the agent for the proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY select for `url`, or undefined if there is none. */
export async function getProxyAgent(url: string, keepAlive: boolean): Promise<Agent | undefined> {
  const proxy = getProxyForUrl(url)
  if (!proxy) return undefined
  // The message omits the variable's value, which may contain a password.
  if (!/^https?:\/\//i.test(proxy) || !URL.canParse(proxy))
    throw new PermanentError('the proxy variable is not an http or https URL. Fix it, or list the host in NO_PROXY.')
  if (url.startsWith('https:')) return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { keepAlive })
  return new (await import('http-proxy-agent')).HttpProxyAgent(proxy, { keepAlive })
}
