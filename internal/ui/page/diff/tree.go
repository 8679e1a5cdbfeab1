package diff

import (
	"strings"

	"github.com/berth/berth/session"
)

// A Node is a file or a folder in the tree of changed files.
type Node struct {
	// Name has several parts for a folder whose only content is another folder.
	Name string
	// Path and Status are set for a file, and Children for a folder.
	Path, Status string
	Children     []*Node
}

// Tree arranges files in folders, in the order in which they come.
func Tree(files []session.FileChange) []*Node {
	top := &Node{}
	folders := map[string]*Node{"": top}
	var folderAt func(path string) *Node
	folderAt = func(path string) *Node {
		if folders[path] == nil {
			above, name := split(path)
			folders[path] = &Node{Name: name}
			parent := folderAt(above)
			parent.Children = append(parent.Children, folders[path])
		}
		return folders[path]
	}
	for _, file := range files {
		above, name := split(file.Path)
		parent := folderAt(above)
		parent.Children = append(parent.Children, &Node{Name: name, Path: file.Path, Status: file.Status})
	}
	shorten(top.Children)
	return top.Children
}

func split(path string) (folder, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(0, slash)], path[slash+1:]
}

// shorten joins each folder with its only child, if that is a folder too.
func shorten(nodes []*Node) {
	for _, node := range nodes {
		for len(node.Children) == 1 && node.Children[0].Path == "" {
			node.Name += "/" + node.Children[0].Name
			node.Children = node.Children[0].Children
		}
		shorten(node.Children)
	}
}
