export {
  type ClientPolicy,
  type GuardPolicy,
  loadPolicy,
  type Policy,
  type PolicyView,
  type QuotaPolicy,
} from './file/policy.js';
export { type Finding, PolicyError } from './file/policy-error.js';
