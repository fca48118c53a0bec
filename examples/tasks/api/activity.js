// What happened lately on each list, its cached counts and its live updates, in Redis.
import { EventEmitter } from "node:events";
import { Redis } from "ioredis";

const KEPT_ENTRIES = 5;
const CACHE_SECONDS = 600;

const redis = new Redis(process.env.REDIS_URL);
const subscriber = redis.duplicate();
const changes = new EventEmitter().setMaxListeners(0);

subscriber.on("message", (_channel, list) => changes.emit(`list:${list}`));
await subscriber.subscribe("changes");

export const ping = () => redis.ping();

export const recent = (list) => redis.lrange(`activity:${list}`, 0, -1);

export async function record(list, entry) {
  await redis
    .multi()
    .lpush(`activity:${list}`, entry)
    .ltrim(`activity:${list}`, 0, KEPT_ENTRIES - 1)
    .del(`counts:${list}`)
    .publish("changes", list)
    .exec();
}

/** Calls `listener` at each change to the list, until the function that it returns is called. */
export function follow(list, listener) {
  changes.on(`list:${list}`, listener);
  return () => changes.off(`list:${list}`, listener);
}

export async function cachedCounts(list, compute) {
  const stored = await redis.get(`counts:${list}`);
  if (stored) return { ...JSON.parse(stored), cached: true };
  const counts = await compute();
  await redis.set(`counts:${list}`, JSON.stringify(counts), "EX", CACHE_SECONDS);
  return { ...counts, cached: false };
}
