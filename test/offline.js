/** Environment variables that stop the cloud SDKs from querying a metadata service, and keep loopback requests away from proxies. */
export const OFFLINE = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  NO_PROXY: '127.0.0.1',
  no_proxy: '127.0.0.1',
}
