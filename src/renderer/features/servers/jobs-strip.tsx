import './servers.css';
import { ScrollText, Square, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Job } from '../../../protocol/outside-servers.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt, Button, Dot, LiveLog } from '../../kit/index.ts';

/** Above the composer. */
export function JobsStrip({ chat }: { chat: ChatView }): ReactNode {
  const jobs = useRequest('job/list', { chat: chat.id }).data ?? [];
  if (jobs.length === 0) return null;
  return (
    <ul className="jobs framed-large plain-list stack tight" aria-label="Background jobs">
      {jobs.map((job) => (
        <JobRow key={job.id} chat={chat.id} job={job} />
      ))}
    </ul>
  );
}

function JobRow({ chat, job }: { chat: string; job: Job }): ReactNode {
  const [open, setOpen] = useState(false);
  const id = { chat, job: job.id };
  return (
    <li className="stack tight">
      <div className="row">
        <Dot tone={job.running ? 'good' : 'neutral'} />
        <span className="grow truncate mono small" title={job.command}>
          {job.command}
        </span>
        {job.ports.map((port) => (
          <a key={port} className="small" href={`http://localhost:${port}/`} target="_blank" rel="noreferrer">
            localhost:{port}
          </a>
        ))}
        {!job.running && <span className="small muted">Ended</span>}
        <Button small variant="ghost" icon={ScrollText} aria-expanded={open} onClick={() => setOpen(!open)}>
          Log
        </Button>
        <Button small variant="ghost" icon={job.running ? Square : X} onClick={() => attempt(call('job/stop', id))}>
          {job.running ? 'Stop job' : 'Dismiss'}
        </Button>
      </div>
      {open && <LiveLog label={`Log of ${job.command}`} request="job/log" params={id} />}
    </li>
  );
}
