package acceptance_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)\n```")

func TestTheExamplesInTheDocsRunAndShowWhatTheySay(t *testing.T) {
	u := newUser(t, "SLUICE_ADMIN_KEY="+adminKey)
	url := u.serve("--data " + filepath.Join(u.home, "data")).URL()
	for _, name := range []string{"delivery.md", "destinations.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", name))
		require.NoError(t, err)
		blocks := shellBlock.FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			var output []byte
			for line := range strings.SplitSeq(block[1], "\n") {
				if shown, isClaim := strings.CutPrefix(line, "# shows: "); isClaim {
					require.Contains(t, string(output), shown)
					continue
				}
				cmd := u.command("sh", "-c", line)
				cmd.Env = append(cmd.Env, "SLUICE_URL="+url, "PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH"))
				output, err = cmd.Output()
				require.NoError(t, err, line)
			}
		}
	}
}
