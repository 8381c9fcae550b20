// biome-ignore-all lint/suspicious/noArrayIndexKey: the blocks and lines of a text have no identity but their place
import './markdown.css';
import { createContext, memo, type ReactNode, use, useDeferredValue } from 'react';
import ReactMarkdown, { type Components, defaultUrlTransform } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { shieldCode } from '../../../view/markdown.ts';
import { Boundary } from '../../kit/boundary.tsx';
import { LineText } from '../../kit/diff/line-text.tsx';
import { highlightLines } from '../../kit/highlight.ts';
import { CopyButton } from '../../kit/index.ts';
import { FileLink } from './file-link.tsx';
import { isFileLine, markFileLines, parsePlace, restoreCode, showControls, splitBlocks } from './text.ts';

/** Longer texts would hold up the page while they are parsed. */
const PARSE_LIMIT = 100_000;

/** Whether the text is still being written. Its code is coloured once it is whole. */
const Growing = createContext(false);

function Link({ href = '', children }: { href?: string; children?: ReactNode }): ReactNode {
  if (/^(https?|mailto):/i.test(href)) {
    return (
      <a href={href} title={href} target="_blank" rel="noreferrer noopener">
        {children}
      </a>
    );
  }
  if (href === '' || href.startsWith('#') || href.startsWith('//')) return children;
  return <FileLink {...parsePlace(href.replaceAll('%20', ' '))}>{children}</FileLink>;
}

function CodeBlock({ code, language }: { code: string; language: string }): ReactNode {
  // Colours follow in slices, so that a long answer appears in one short task.
  const coloured = useDeferredValue(!use(Growing), false);
  return (
    <div className="code-block framed">
      <div className="code-block-head row small muted">
        <span className="grow truncate">{language}</span>
        <CopyButton text={code} label="Copy code" />
      </div>
      <pre>
        {!coloured
          ? code
          : highlightLines(code, language).map((tokens, index) => (
              <span key={index}>
                <LineText tokens={tokens} />
                {'\n'}
              </span>
            ))}
      </pre>
    </div>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // An image would be fetched unasked, and its address can carry whatever the model has read.
  img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
  table: ({ children }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a wide table
    <table tabIndex={0}>{children}</table>
  ),
  input: ({ checked }) => (checked ? '☑' : '☐'),
  code: ({ children }) => {
    const code = <code>{children}</code>;
    return isFileLine(String(children)) ? <FileLink {...parsePlace(String(children))}>{code}</FileLink> : code;
  },
  pre: ({ node }) => {
    const code = node?.children.find((child) => child.type === 'element');
    const text = code?.children.find((child) => child.type === 'text')?.value ?? '';
    return (
      <CodeBlock
        code={text.replace(/\r?\n$/, '')}
        language={String(code?.properties.className ?? '').replace('language-', '')}
      />
    );
  },
};

const PLUGINS = [remarkGfm, restoreCode, markFileLines, showControls];

const keepFileLines = (url: string): string => (isFileLine(url) ? url : defaultUrlTransform(url));

const Block = memo(function Block({ text, growing }: { text: string; growing: boolean }): ReactNode {
  const plain = <p className="verbatim">{text}</p>;
  if (text.length > PARSE_LIMIT) return plain;
  return (
    <Boundary fallback={() => plain}>
      <Growing value={growing}>
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={keepFileLines}>
          {shieldCode(text)}
        </ReactMarkdown>
      </Growing>
    </Boundary>
  );
});

/** A link or footnote definition, which the blocks that use it must be parsed with. */
const DEFINITION = /^ {0,3}\[[^\]\n]+\]: /m;

/** A model's text. Raw HTML in it is shown as written, and nothing that it names is fetched. */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): ReactNode {
  const blocks = streaming || !DEFINITION.test(text) ? splitBlocks(text) : [text];
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        <Block key={index} text={block} growing={streaming === true && index === blocks.length - 1} />
      ))}
    </div>
  );
}
