import { useEffect, useState } from 'react';

/** The time, renewed every `ms` while the page is in sight. As a request's version, it polls. */
export function useTick(ms: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNow(Date.now()), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return now;
}
