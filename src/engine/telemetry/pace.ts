import { MINUTE } from '../../util/time.js';

/**
 * From this many GPUs and MIG instances, the service trades freshness for CPU time: most agents post once a minute, and
 * figures that need a pass over every job are computed at checkpoints only.
 */
export const isLargeFleet = (devices: number): boolean => devices >= 2000;

/** How many seconds apart a large fleet's agents post. Their reports stay as short as they were. */
export const POST_EVERY = { quick: 15, slow: MINUTE };

/** A sender lists this in `accepts` if it posts when the service tells it to. */
export const ACCEPTS_PACE = 'pace';
