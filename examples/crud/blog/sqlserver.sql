-- The schema for SQL Server. Load it with sqlcmd, or with crud -create.
CREATE TABLE articles (
  id        bigint IDENTITY PRIMARY KEY,
  author    int NOT NULL,
  title     nvarchar(200) NOT NULL,
  body      nvarchar(max) NOT NULL,
  size      int NOT NULL,
  version   int NOT NULL,
  published datetime2(6) NOT NULL,
  edited    datetime2(6) NULL
);
CREATE INDEX by_author ON articles (author, id) INCLUDE (title, size, version, published, edited);
GO

CREATE PROCEDURE article_create @author int, @title nvarchar(200), @body nvarchar(max), @size int AS
BEGIN
  SET NOCOUNT ON;
  INSERT INTO articles (author, title, body, size, version, published) VALUES (@author, @title, @body, @size, 1, SYSUTCDATETIME());
  SELECT CAST(SCOPE_IDENTITY() AS bigint) AS id;
END
GO

CREATE PROCEDURE article_read @id bigint AS
  SELECT id, title, size, version, published, edited, author, body FROM articles WHERE id = @id;
GO

CREATE PROCEDURE article_update @id bigint, @title nvarchar(200), @body nvarchar(max), @size int AS
BEGIN
  SET NOCOUNT ON;
  UPDATE articles SET title = @title, body = @body, size = @size, version = version + 1, edited = SYSUTCDATETIME() WHERE id = @id;
  SELECT @@ROWCOUNT AS changed;
END
GO

CREATE PROCEDURE article_delete @id bigint AS
BEGIN
  SET NOCOUNT ON;
  DELETE FROM articles WHERE id = @id;
  SELECT @@ROWCOUNT AS changed;
END
GO

CREATE PROCEDURE article_list @author int, @after bigint, @size int AS
  SELECT TOP (@size) id, title, size, version, published, edited FROM articles
  WHERE author = @author AND id > @after ORDER BY id;
GO

CREATE PROCEDURE author_read @author int AS
BEGIN
  SELECT COUNT_BIG(*) AS articles, COALESCE(SUM(CAST(size AS bigint)), 0) AS size FROM articles WHERE author = @author;
  SELECT TOP (5) id, title, size, version, published, edited FROM articles WHERE author = @author ORDER BY id DESC;
END
GO
