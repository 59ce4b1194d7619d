import { join } from 'node:path';
import { withTempFolder } from '../system/temp-folder.js';
import { git } from './git.js';

/** Writes the files of a commit or tree into a folder, without touching the repository or its index. */
export function exportTree(top: string, tree: string, folder: string): Promise<void> {
  return withTempFolder('pawl-index-', async (scratch) => {
    const options = {
      env: { GIT_INDEX_FILE: join(scratch, 'index') },
      config: ['core.sparseCheckout=false', 'core.splitIndex=false'],
    };
    await git(top, ['read-tree', '--end-of-options', tree], options);
    await git(top, ['checkout-index', '--all', '--force', `--prefix=${folder}/`], options);
  });
}
