// Prints every script that importing one module loads. The inspector sees ES modules and CommonJS alike.
import { Session } from 'node:inspector';

await import(process.argv[2]);
const session = new Session();
const urls = [];
session.connect();
session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
session.post('Debugger.enable');
session.disconnect();
console.log(urls.join('\n'));
