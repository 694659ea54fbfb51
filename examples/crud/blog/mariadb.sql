-- The schema for MariaDB. Load it with the mariadb client, or with crud -create.
DELIMITER //

CREATE TABLE articles (
  id        BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  author    INT NOT NULL,
  title     VARCHAR(200) NOT NULL,
  body      MEDIUMTEXT NOT NULL,
  size      INT NOT NULL,
  version   INT NOT NULL,
  published DATETIME(6) NOT NULL,
  edited    DATETIME(6) NULL,
  INDEX by_author (author, id, title, size, version, published, edited)
) CHARACTER SET utf8mb4//

CREATE PROCEDURE article_create(p_author INT, p_title VARCHAR(200) CHARACTER SET utf8mb4, p_body MEDIUMTEXT CHARACTER SET utf8mb4, p_size INT)
BEGIN
  INSERT INTO articles (author, title, body, size, version, published) VALUES (p_author, p_title, p_body, p_size, 1, UTC_TIMESTAMP(6));
  SELECT LAST_INSERT_ID() AS id;
END//

CREATE PROCEDURE article_read(p_id BIGINT)
  SELECT id, title, size, version, published, edited, author, body FROM articles WHERE id = p_id//

CREATE PROCEDURE article_update(p_id BIGINT, p_title VARCHAR(200) CHARACTER SET utf8mb4, p_body MEDIUMTEXT CHARACTER SET utf8mb4, p_size INT)
BEGIN
  UPDATE articles SET title = p_title, body = p_body, size = p_size, version = version + 1, edited = UTC_TIMESTAMP(6) WHERE id = p_id;
  SELECT ROW_COUNT() AS changed;
END//

CREATE PROCEDURE article_delete(p_id BIGINT)
BEGIN
  DELETE FROM articles WHERE id = p_id;
  SELECT ROW_COUNT() AS changed;
END//

CREATE PROCEDURE article_list(p_author INT, p_after BIGINT, p_size INT)
  SELECT id, title, size, version, published, edited FROM articles
  WHERE author = p_author AND id > p_after ORDER BY id LIMIT p_size//

CREATE PROCEDURE author_read(p_author INT)
BEGIN
  SELECT COUNT(*) AS articles, COALESCE(SUM(size), 0) AS size FROM articles WHERE author = p_author;
  SELECT id, title, size, version, published, edited FROM articles WHERE author = p_author ORDER BY id DESC LIMIT 5;
END//
