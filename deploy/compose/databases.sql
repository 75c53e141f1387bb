-- The image creates the database "temporal", after the user's name.
CREATE DATABASE temporal_visibility;
