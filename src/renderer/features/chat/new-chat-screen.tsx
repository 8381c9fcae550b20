import './chat.css';
import { Check, FolderPlus, ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../../kit/index.ts';
import { addToDraft, editDraft, focusComposer, readDraft } from '../../state/drafts.ts';
import { useNavigation } from '../../state/navigation.ts';
import { Composer } from '../composer/composer.tsx';
import { FolderMenu, useCurrentGrant } from '../grants/folder-menu.tsx';
import { useFolderName } from '../grants/folder-names.ts';
import { grantAndChat } from '../grants/grant-dialog.tsx';
import { TrustBanner } from '../hooks/hook-list.tsx';
import { FirstRunModel, useModelChosen } from '../models/first-run-model.tsx';
import { askForReview } from '../review/review-dialog.tsx';

const SUGGESTIONS = [
  'Explain how this project is organised',
  'Analyse the files in this folder and write a README',
  'Find code that has no tests, and add them',
];

export function NewChatScreen(): ReactNode {
  const grant = useCurrentGrant();
  const modelChosen = useModelChosen();
  const folder = useNavigation((state) => (state.folder === null ? null : (grant?.folder ?? null)));
  const known = grant !== undefined && modelChosen !== undefined;
  return (
    <div className="screen">
      <header className="screen-bar row">
        <h1>New chat</h1>
        <FolderMenu folder={folder} onPick={(picked) => useNavigation.setState({ folder: picked })} />
      </header>
      {folder !== null && (
        <div className="chat-column chat-banners stack">
          <TrustBanner folder={folder} />
        </div>
      )}
      <div className="welcome">
        {known &&
          (modelChosen && grant ? (
            <Prompt folder={folder} />
          ) : (
            <FirstRun modelChosen={modelChosen} folder={grant?.folder} />
          ))}
      </div>
      <div className="chat-column chat-foot stack">
        {grant !== undefined && <Composer chat={null} folder={folder} />}
      </div>
    </div>
  );
}

function Prompt({ folder }: { folder: string | null }): ReactNode {
  const folderName = useFolderName();
  function suggest(text: string): void {
    // One suggestion replaces another, but never the user's own words.
    if (SUGGESTIONS.includes(readDraft(null).text)) editDraft(null, { text });
    else addToDraft(null, text);
    focusComposer();
  }
  return (
    <div className="stack">
      <h2>{folder === null ? 'What would you like to know?' : `What should we do in ${folderName(folder)}?`}</h2>
      <p className="muted">
        {folder === null
          ? 'This chat has no folder, so Junior sees only what you type. Pick a folder above to work on files.'
          : 'Ask a question, or describe a change. Every edit can be undone.'}
      </p>
      {folder !== null &&
        SUGGESTIONS.map((text) => (
          <button key={text} type="button" className="suggestion framed" onClick={() => suggest(text)}>
            {text}
          </button>
        ))}
      {folder !== null && (
        <div>
          <Button variant="ghost" icon={ScanSearch} onClick={() => askForReview(folder)}>
            Review changes…
          </Button>
        </div>
      )}
    </div>
  );
}

function FirstRun({ modelChosen, folder }: { modelChosen: boolean; folder?: string }): ReactNode {
  return (
    <div className="stack">
      <h2>Welcome to Junior</h2>
      <p className="muted">A coding assistant that runs on your own model.</p>
      <ol className="first-run framed-large plain-list">
        <Move number={1} title="Pick a model" done={modelChosen}>
          {modelChosen ? <p className="muted">Chosen. You can change it under Models.</p> : <FirstRunModel />}
        </Move>
        <Move number={2} title="Grant a folder" done={folder !== undefined}>
          <p className="muted">
            {folder ?? 'Junior works only in the folders that you open to it. A plain chat needs none.'}
          </p>
          {folder === undefined && (
            <div>
              <Button variant={modelChosen ? 'primary' : 'plain'} icon={FolderPlus} onClick={() => grantAndChat()}>
                Grant a folder
              </Button>
            </div>
          )}
        </Move>
        <Move number={3} title="Ask" done={false}>
          <p className="muted">
            Type a question, or a change that you want. You approve the plan before any file is touched.
          </p>
        </Move>
      </ol>
    </div>
  );
}

type MoveProps = { number: number; title: string; done: boolean; children: ReactNode };

function Move({ number, title, done, children }: MoveProps): ReactNode {
  return (
    <li>
      <span className="first-run-number" data-tone={done ? 'good' : 'neutral'}>
        {done ? <Check aria-label="Done" role="img" /> : number}
      </span>
      <div className="stack grow">
        <h3>{title}</h3>
        {children}
      </div>
    </li>
  );
}
