export interface Poller {
  /** Checks now, or as soon as the check that is under way has ended. */
  wake(): void;
  stop(): void;
}

/** Runs `check` again and again. It must not reject, and resolves to the milliseconds until it is next to run. */
export function poll(check: () => Promise<number>): Poller {
  let timer: NodeJS.Timeout | undefined;
  let state: 'waiting' | 'checking' | 'woken' | 'stopped' = 'waiting';

  function runAfter(milliseconds: number): void {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      state = 'checking';
      finish(await check());
    }, milliseconds).unref();
  }

  function finish(pause: number): void {
    if (state === 'stopped') return;
    runAfter(state === 'woken' ? 0 : pause);
    state = 'waiting';
  }

  runAfter(0);
  return {
    wake() {
      if (state === 'waiting') runAfter(0);
      else if (state === 'checking') state = 'woken';
    },
    stop() {
      state = 'stopped';
      clearTimeout(timer);
    },
  };
}
