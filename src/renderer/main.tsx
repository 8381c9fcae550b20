import './connection/jitless.ts';
import './theme/tokens.css';
import './theme/base.css';
import { createRoot } from 'react-dom/client';
import { connect } from './connection/socket.ts';
import { App } from './shell/app.tsx';
import { listenOutside } from './shell/outside-requests.ts';

connect();
listenOutside();
createRoot(document.getElementById('root') ?? document.body).render(<App />);
