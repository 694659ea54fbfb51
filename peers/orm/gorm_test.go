package orm

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gormmysql "gorm.io/driver/mysql"
	"gorm.io/driver/sqlserver"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/server"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

type Author struct {
	gorm.Model
	Name   string `gorm:"size:40;uniqueIndex"`
	Born   *time.Time
	Active bool
	Books  []Book
}

type Book struct {
	ID       uint
	AuthorID uint
	Author   *Author
	Title    string `gorm:"size:100;not null"`
	Price    string `gorm:"type:decimal(20,4);default:0.0000"`
	Copies   uint64
	Rating   float64
	Cover    []byte
	Tags     []Tag `gorm:"many2many:book_tags"`
}

type Tag struct {
	ID   uint
	Name string `gorm:"size:20"`
}

func openGormMySQL(dsn string) (*gorm.DB, error) {
	return gorm.Open(gormmysql.Open(dsn), &gorm.Config{TranslateError: true})
}

func quiet(t *testing.T, db *gorm.DB) *gorm.DB {
	pool, err := db.DB()
	testkit.Check(t, err)
	t.Cleanup(func() { pool.Close() })
	return db.Session(&gorm.Session{Logger: logger.Discard})
}

// eachLibrary runs a test on the migrated tables of every live server.
func eachLibrary(t *testing.T, test func(*testing.T, *gorm.DB)) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db, err := openGormMySQL(s.DSN(t, "parseTime=true"))
		testkit.Check(t, err)
		db = quiet(t, db)
		pool, _ := db.DB()
		equal(t, "the driver", reflect.Indirect(reflect.ValueOf(pool.Driver())).Type(), reflect.TypeFor[mysql.MySQLDriver]())
		testkit.Check(t, db.AutoMigrate(&Author{}, &Book{}, &Tag{}))
		test(t, db)
	})
}

func TestGorm(t *testing.T) {
	eachLibrary(t, func(t *testing.T, db *gorm.DB) {
		t.Run("create, read, update and delete", func(t *testing.T) { testCRUD(t, db) })
		t.Run("associations", func(t *testing.T) { testAssociations(t, db) })
		t.Run("transactions", func(t *testing.T) { testTransactions(t, db) })
		t.Run("transactions with PrepareStmt", func(t *testing.T) { testTransactions(t, db.Session(&gorm.Session{PrepareStmt: true})) })
		t.Run("errors", func(t *testing.T) { testErrors(t, db) })
		t.Run("migrating again", func(t *testing.T) { testMigratingAgain(t, db) })
	})
}

func testCRUD(t *testing.T, db *gorm.DB) {
	born := time.Date(1903, 6, 25, 1, 2, 3, 456e6, time.UTC)
	authors := []Author{{Name: "Zoë 🙂", Born: &born, Active: true}, {Name: `O'Brien \`}}
	testkit.Check(t, db.Create(&authors).Error)
	for _, want := range authors {
		var got Author
		testkit.Check(t, db.First(&got, want.ID).Error)
		equal(t, "an author", []any{got.Name, got.Born, got.Active}, []any{want.Name, want.Born, want.Active})
		equal(t, "the time of creation", got.CreatedAt, want.CreatedAt.UTC())
	}

	book := Book{AuthorID: authors[0].ID, Title: "Extremes", Price: "1234567890123456.7891", Copies: 1<<64 - 1, Rating: 0.1, Cover: []byte{0, 0xff}}
	testkit.Check(t, db.Create(&book).Error)
	var got Book
	testkit.Check(t, db.First(&got, book.ID).Error)
	equal(t, "the book", got, book)

	equal(t, "rows updated", db.Model(&book).Update("copies", gorm.Expr("copies DIV ?", 5)).RowsAffected, 1)
	testkit.Check(t, db.Clauses(clause.OnConflict{DoUpdates: clause.AssignmentColumns([]string{"title"})}).Create(&Book{ID: book.ID, AuthorID: book.AuthorID, Title: "Renamed"}).Error)
	row := map[string]any{}
	testkit.Check(t, db.Table("books").Select("title", "copies", "price").Take(&row).Error)
	equal(t, "the book as a map", row, map[string]any{"title": "Renamed", "copies": int64((1<<64 - 1) / 5), "price": book.Price})

	equal(t, "books deleted", db.Delete(&book).RowsAffected, 1)
	equal(t, "authors deleted softly", db.Delete(&authors).RowsAffected, 2)
	testkit.WantIs(t, db.First(&Author{}, authors[0].ID).Error, gorm.ErrRecordNotFound)
	testkit.Check(t, db.Unscoped().First(&Author{}, authors[0].ID).Error)
}

func testAssociations(t *testing.T, db *gorm.DB) {
	author := Author{Name: "Ann", Books: []Book{{Title: "One", Tags: []Tag{{Name: "new"}, {Name: "long"}}}, {Title: "Two"}}}
	testkit.Check(t, db.Create(&author).Error)
	testkit.Check(t, db.Model(&author.Books[1]).Association("Tags").Append(&author.Books[0].Tags[1]))
	testkit.Check(t, db.Model(&author.Books[0]).Association("Tags").Delete(&author.Books[0].Tags[1]))

	var loaded Author
	testkit.Check(t, db.Preload("Books.Tags").First(&loaded, author.ID).Error)
	tags := map[string]string{}
	for _, book := range loaded.Books {
		for _, tag := range book.Tags {
			tags[book.Title] += tag.Name
		}
	}
	equal(t, "the books' tags", tags, map[string]string{"One": "new", "Two": "long"})

	var joined Book
	testkit.Check(t, db.Joins("Author").First(&joined, "title = ?", "Two").Error)
	equal(t, "the joined author", joined.Author.Name, "Ann")
}

func testTransactions(t *testing.T, db *gorm.DB) {
	author, undo := Author{Name: t.Name()[len(t.Name())-20:]}, errors.New("undo")
	testkit.Check(t, db.Create(&author).Error)
	write := func(title string, outcome error) func(*gorm.DB) error {
		return func(tx *gorm.DB) error {
			testkit.Check(t, tx.Create(&Book{AuthorID: author.ID, Title: title}).Error)
			seen, err := titles(t.Context(), tx)
			testkit.Check(t, err)
			equal(t, "the last title that millrace reads in the transaction", seen[len(seen)-1], title)
			return outcome
		}
	}
	testkit.WantIs(t, db.Transaction(write("rolled back", undo)), undo)
	testkit.Check(t, db.Transaction(func(tx *gorm.DB) error {
		testkit.WantIs(t, tx.Transaction(write("after a savepoint", undo)), undo)
		return write("committed", nil)(tx)
	}))
	var stored []string
	testkit.Check(t, db.Model(&Book{}).Where("author_id = ?", author.ID).Pluck("title", &stored).Error)
	equal(t, "the stored titles", stored, []string{"committed"})
}

func testErrors(t *testing.T, db *gorm.DB) {
	author := Author{Name: "Twin", Books: []Book{{Title: "Held"}}}
	testkit.Check(t, db.Create(&author).Error)
	testkit.WantIs(t, db.Create(&Author{Name: "Twin"}).Error, gorm.ErrDuplicatedKey)
	testkit.WantIs(t, db.Create(&Book{AuthorID: 9999, Title: "Orphan"}).Error, gorm.ErrForeignKeyViolated)
	testkit.WantIs(t, db.Unscoped().Delete(&author).Error, gorm.ErrForeignKeyViolated)
	testkit.WantIs(t, db.Exec("SELECT nothing").Error, &mysql.MySQLError{Number: 1054})
}

// alterations is a logger that keeps the statements that change a table.
type alterations struct {
	logger.Interface
	statements []string
}

func (a *alterations) Trace(_ context.Context, _ time.Time, statement func() (string, int64), _ error) {
	if text, _ := statement(); strings.HasPrefix(text, "ALTER") || strings.HasPrefix(text, "CREATE") {
		a.statements = append(a.statements, text)
	}
}

// The migrator compares models with ColumnTypes, and would alter whatever those misreport.
func testMigratingAgain(t *testing.T, db *gorm.DB) {
	log := &alterations{Interface: logger.Discard}
	db = db.Session(&gorm.Session{Logger: log})
	testkit.Check(t, db.AutoMigrate(&Author{}, &Book{}, &Tag{}))
	equal(t, "changes for unchanged models", log.statements, nil)

	type Tag struct {
		ID    uint
		Name  string `gorm:"size:50"`
		Color string `gorm:"size:7"`
	}
	testkit.Check(t, db.AutoMigrate(&Tag{}))
	equal(t, "changes for a changed model", log.statements, []string{"ALTER TABLE `tags` MODIFY COLUMN `name` varchar(50)", "ALTER TABLE `tags` ADD `color` varchar(7)"})
	testkit.Check(t, db.Create(&Tag{Name: strings.Repeat("n", 50), Color: "#ffffff"}).Error)
}

// startTagServer stands in for a SQL Server with a table of tags, whose names are unique.
func startTagServer(t *testing.T) (dsn string) {
	var names []string
	handler := func(_ context.Context, req *server.Request, w *server.Reply) error {
		if req.Kind != server.Statement {
			return nil
		}
		var name string
		if !strings.Contains(req.Text, "@p1") || req.Scan(&name) != nil {
			return errors.New("one argument, named @p1, was due in " + req.Text)
		}
		if strings.HasPrefix(req.Text, "INSERT") {
			if slices.Contains(names, name) {
				return &server.Error{Number: 2627, Message: "Violation of UNIQUE KEY constraint"}
			}
			names = append(names, name)
		}
		type key struct {
			ID int64 `db:"id"`
		}
		return w.Frames(millrace.FramesOf(millrace.Slice([]key{{int64(slices.Index(names, name) + 1)}})))
	}
	var lock sync.Mutex
	return servertest.Start(t, func(s *server.Server) {
		s.Handler = server.HandlerFunc(func(ctx context.Context, req *server.Request, w *server.Reply) error {
			lock.Lock()
			defer lock.Unlock()
			return handler(ctx, req, w)
		})
	}).TDSDSN("")
}

func TestGormOnSQLServer(t *testing.T) {
	db, err := gorm.Open(sqlserver.Open(startTagServer(t)), &gorm.Config{TranslateError: true})
	testkit.Check(t, err)
	db = quiet(t, db)
	for i, name := range []string{"new", "long"} {
		tag := Tag{Name: name}
		testkit.Check(t, db.Create(&tag).Error)
		equal(t, "the key", tag.ID, uint(i+1))
	}
	testkit.WantIs(t, db.Create(&Tag{Name: "new"}).Error, gorm.ErrDuplicatedKey)
}
