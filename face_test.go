package thence_test

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/faulttest/effort"
)

// parseModule returns all Go files, for every system, by their folder.
func parseModule(t *testing.T) (*token.FileSet, map[string][]*ast.File) {
	positions, folders := token.NewFileSet(), map[string][]*ast.File{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".go" {
			return err
		}
		file, err := parser.ParseFile(positions, name, nil, parser.ParseComments)
		folders[path.Dir(name)] = append(folders[path.Dir(name)], file)
		return err
	}))
	return positions, folders
}

func isInternal(importPath string) bool {
	return slices.Contains(strings.Split(importPath, "/"), "internal")
}

// hiddenNames matches what a package's users cannot name: its unexported types, and all that it imports from internal packages.
func hiddenNames(files []*ast.File) (internal *regexp.Regexp, unexported map[string]bool) {
	packages, unexported := []string{"internal"}, map[string]bool{}
	for _, file := range files {
		for _, spec := range file.Imports {
			if name := strings.Trim(spec.Path.Value, `"`); isInternal(name) && spec.Name != nil {
				packages = append(packages, spec.Name.Name)
			} else if isInternal(name) {
				packages = append(packages, path.Base(name))
			}
		}
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				for _, spec := range group.Specs {
					name := spec.(*ast.TypeSpec).Name
					unexported[name.Name] = !name.IsExported()
				}
			}
		}
	}
	return regexp.MustCompile(`\b(` + strings.Join(packages, "|") + `)\.[A-Z]\w*|\binternal/\w+`), unexported
}

// documented returns the declarations that go doc shows, with their comments.
func documented(p *doc.Package) map[ast.Decl]string {
	shown := map[ast.Decl]string{}
	funcs, values := p.Funcs, slices.Concat(p.Consts, p.Vars)
	for _, typ := range p.Types {
		shown[typ.Decl] = typ.Doc
		funcs, values = slices.Concat(funcs, typ.Funcs, typ.Methods), slices.Concat(values, typ.Consts, typ.Vars)
	}
	for _, f := range funcs {
		shown[f.Decl] = f.Doc
	}
	for _, value := range values {
		shown[value.Decl] = value.Doc
	}
	return shown
}

// identifiers returns those in a declaration, but for the names of fields and parameters, and what is selected from a package.
func identifiers(node ast.Node) (names []string) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			names = append(names, identifiers(n.Type)...)
			return false
		case *ast.SelectorExpr:
			return false
		case *ast.Ident:
			names = append(names, n.Name)
		}
		return true
	})
	return names
}

func TestTheDocsShowOnlyWhatAUserCanName(t *testing.T) {
	positions, folders := parseModule(t)
	var checked []string
	for folder, files := range folders {
		files = lo.Reject(files, func(file *ast.File, _ int) bool {
			return strings.HasSuffix(positions.File(file.Pos()).Name(), "_test.go")
		})
		if isInternal(folder) || len(files) == 0 || files[0].Name.Name == "main" {
			continue
		}
		checked = append(checked, folder)
		internal, unexported := hiddenNames(files)
		p, err := doc.NewFromFiles(positions, files, folder)
		require.NoError(t, err)
		assert.Empty(t, internal.FindAllString(p.Doc, -1), folder)
		for decl, comment := range documented(p) {
			text := bytes.NewBufferString(comment)
			require.NoError(t, format.Node(text, positions, decl))
			hidden := lo.Filter(identifiers(decl), func(name string, _ int) bool { return unexported[name] })
			assert.Empty(t, append(hidden, internal.FindAllString(text.String(), -1)...), positions.Position(decl.Pos()))
		}
	}
	assert.Subset(t, checked, []string{"chain", "chain/spark", "io", "task", "writable"})
}

func TestIfAndSwitchHeadersOnlyDeclare(t *testing.T) {
	positions, folders := parseModule(t)
	for _, file := range lo.Flatten(lo.Values(folders)) {
		for node := range ast.Preorder(file) {
			var header ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				header = node.Init
			case *ast.SwitchStmt:
				header = node.Init
			case *ast.TypeSwitchStmt:
				header = node.Init
			}
			if assignment, ok := header.(*ast.AssignStmt); header != nil && (!ok || assignment.Tok != token.DEFINE) {
				t.Errorf("%v: give this statement a line of its own", positions.Position(header.Pos()))
			}
		}
	}
}

func TestTheExtensionCannotImportInternalPackages(t *testing.T) {
	effort.SkipIfQuick(t)
	dir, module := t.TempDir(), lo.Must(filepath.Abs("examples/extension"))
	probe, overlay := filepath.Join(dir, "probe.go"), filepath.Join(dir, "overlay.json")
	write(t, probe, `package extension; import _ "github.com/thence/thence/internal/plan"`)
	write(t, overlay, fmt.Sprintf(`{"Replace": {%q: %q}}`, filepath.Join(module, "probe.go"), probe))
	assert.Contains(t, shell(t, module, `! go build -overlay "$OVERLAY" . 2>&1`, "OVERLAY="+overlay), "use of internal package")
}
